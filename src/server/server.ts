import type { AddressInfo } from "node:net";
import Fastify, { type FastifyError, type FastifyReply, type FastifyRequest } from "fastify";
import { withDeadline } from "../core/deadline.js";
import { codeOf, messageOf, UsageError } from "../core/errors.js";
import {
  CLIENT_KEEP_ALIVE_MS,
  CLIENT_SEND_MS,
  LAST_BYTES_MS,
  LISTEN_BACKLOG,
  MAX_REQUEST_BYTES,
} from "../core/limits.js";
import { Refusal } from "../core/refusal.js";
import { headOf } from "../ledger/rules/log.js";
import { refuse, requestTooLarge } from "../models/gateway/gateway.js";
import type { ListenAddress } from "../project/listen.js";
import type { Project } from "../project/project.js";
import { clientRequestOf, type Door, registerAgentRoutes } from "./agent-routes.js";
import { registerToolTokenRoutes } from "./tool-routes.js";

export interface RunningServer {
  url: string;
  /** Stops listening, lets calls in flight finish, and closes the project. */
  close(): Promise<void>;
}

export async function startServer(
  project: Project,
  address: ListenAddress | { path: string },
  door: Door = {},
): Promise<RunningServer> {
  const runtime = await project.runtime();
  const app = Fastify({
    bodyLimit: MAX_REQUEST_BYTES,
    keepAliveTimeout: CLIENT_KEEP_ALIVE_MS,
    requestTimeout: CLIENT_SEND_MS,
    // While closing, the kernel refuses new calls itself, in a shape that SDKs understand.
    return503OnClosing: false,
    frameworkErrors: answerError,
  });
  // Bodies stay as the bytes that came, whatever their declared type, to be hashed and forwarded as they are.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => done(null, body));
  app.setErrorHandler(answerError);

  app.get("/healthz", async () => {
    await project.ledger.read(headOf);
    return { status: "ok" };
  });
  await app.register(async (scope) => registerAgentRoutes(scope, project, runtime, door));
  await app.register(async (scope) => registerToolTokenRoutes(scope, runtime));

  await app.listen({ ...address, backlog: LISTEN_BACKLOG }).catch((error) => {
    const problem = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new UsageError(`Cannot listen on ${placeOf(address)}: ${problem}. Choose another with --listen.`);
  });
  const { port } = app.server.address() as AddressInfo;
  return {
    url: "path" in address ? `unix:${address.path}` : `http://${placeOf({ ...address, port })}`,
    async close() {
      const closed = app.close();
      await project.close();
      const sweeper = setInterval(() => app.server.closeIdleConnections(), 20);
      await withDeadline(closed, LAST_BYTES_MS, () => app.server.closeAllConnections());
      clearInterval(sweeper);
    },
  };
}

function placeOf(address: ListenAddress | { path: string }): string {
  if ("path" in address) return address.path;
  return `${address.host.includes(":") ? `[${address.host}]` : address.host}:${address.port}`;
}

function answerError(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
  const refusal = refusalOf(error);
  reply.hijack();
  if (reply.raw.headersSent) reply.raw.destroy();
  else refuse(clientRequestOf(request), reply.raw, refusal);
}

function refusalOf(error: FastifyError): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof UsageError) return new Refusal("malformed", error.message);
  if (error.statusCode === 413) return requestTooLarge();
  // Only the code, since Fastify's messages can quote the request.
  if (error.statusCode !== undefined && error.statusCode < 500) {
    return new Refusal("malformed", `The request could not be read (${error.code}).`);
  }
  console.error(error);
  return new Refusal("internal", "The gateway failed. Its log has the details.");
}
