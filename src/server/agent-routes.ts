import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Caller } from "../ledger/rules/admission.js";
import { budgetOf } from "../ledger/status.js";
import type { ClientRequest } from "../models/gateway/exchange.js";
import type { Project } from "../project/project.js";
import type { Runtime } from "../project/runtime.js";
import { presentedKey } from "./credentials.js";

const NO_BODY = Buffer.alloc(0);

/** Every route that takes an agent's key. Whatever no other route claims comes here, and is refused unless metered. */
export function registerAgentRoutes(app: FastifyInstance, project: Project, runtime: Runtime): void {
  app.decorateRequest("caller");
  // Before the body is read, so that a stranger cannot make the gateway hold one in memory.
  app.addHook("onRequest", async (request) => {
    request.setDecorator<Caller>("caller", await runtime.keys.callerOf(presentedKey(request.headers)));
  });

  app.get("/v1/budget", async (request) => {
    const caller = callerOf(request);
    await runtime.kernel.admitFree(caller);
    return budgetOf(project.ledger, caller.agent);
  });

  app.all("/*", async (request, reply) => {
    await runtime.models.handle(callerOf(request), clientRequestOf(request), reply.raw);
    reply.hijack();
  });
}

function callerOf(request: FastifyRequest): Caller {
  return request.getDecorator<Caller>("caller");
}

export function clientRequestOf(request: FastifyRequest): ClientRequest {
  const { method, url, headers } = request;
  const mark = url.indexOf("?");
  const [path, query] = mark < 0 ? [url, ""] : [url.slice(0, mark), url.slice(mark + 1)];
  return { method, path, query, headers, takeBody: () => takeBody(request) };
}

function takeBody(request: FastifyRequest): Buffer {
  const { body } = request;
  request.body = undefined;
  return Buffer.isBuffer(body) ? body : NO_BODY;
}
