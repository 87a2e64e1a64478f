import { z } from "zod";
import type { Agreement, Submission, Verdict } from "../../../work/documents.js";
import { route } from "../route.js";
import { agentName, decimal, documentOf, firstPage, PAGING, pageSchema, text } from "../schemas.js";

const workStatus = z.object({
  id: z.string(),
  state: z.enum(["open", "accepted", "expired", "paid", "refunded"]),
  agent: z.string(),
  provider: z.string(),
  evaluator: z.string(),
  currency: z.string(),
  amount: decimal,
  hold_id: z.string(),
  settlement: z.object({
    status: z.enum(["pending", "settled", "failed"]),
    reference: z.string().optional(),
    reason: z.string().optional(),
  }),
  agreement: documentOf<Agreement>("The terms, as buyer and provider signed them."),
  submissions: z.array(
    z.object({
      submission: documentOf<Submission>("As the provider signed it."),
      verdict: documentOf<Verdict>("As the evaluator signed it.").optional(),
    }),
  ),
});

export const workRoutes = [
  route({
    id: "listAgreements",
    method: "GET",
    path: "/work",
    summary: "List work agreements, newest first",
    input: z.strictObject({ agent: agentName.optional(), ...PAGING }),
    output: pageSchema(workStatus),
    handle: async ({ agent, cursor, limit }, { project }) =>
      firstPage(await project.work.list({ agent, before: cursor, limit: limit + 1 }), limit, ({ id }) => id),
  }),
  route({
    id: "getAgreement",
    method: "GET",
    path: "/work/{id}",
    summary: "Get a work agreement, with its submissions and verdicts",
    input: z.strictObject({ id: text }),
    output: workStatus,
    handle: ({ id }, { project }) => project.work.get(id),
  }),
];
