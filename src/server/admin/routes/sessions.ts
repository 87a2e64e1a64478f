import { z } from "zod";
import { newBearerKey } from "../../../kernel/bearer-keys.js";
import { closeSession, openSession } from "../../../ledger/rules/console-sessions.js";
import { isoTime } from "../../../ledger/windows.js";
import { NO_INPUT, route } from "../route.js";
import { time } from "../schemas.js";

export const sessionRoutes = [
  route({
    id: "signIn",
    method: "POST",
    path: "/sign-in",
    summary: "Trade a control token, or the code of a sign-in link, for a console session",
    accepts: ["token", "link"],
    input: NO_INPUT,
    output: z.object({ session: z.string(), expires_at: time }),
    async handle(_input, { project }) {
      const { key, hash } = newBearerKey();
      return { session: key, expires_at: isoTime(await project.ledger.commit(openSession, { hash })) };
    },
  }),
  route({
    id: "signOut",
    method: "POST",
    path: "/sign-out",
    summary: "End the console session that makes this request",
    input: NO_INPUT,
    output: z.object({}),
    async handle(_input, { project, credential }) {
      await project.ledger.commit(closeSession, { hash: credential.hash });
      return {};
    },
  }),
];
