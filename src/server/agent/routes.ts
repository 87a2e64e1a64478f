import type { FastifyInstance } from "fastify";
import type { ProvenCaller } from "../../kernel/partner-gate.js";
import type { Caller } from "../../ledger/rules/admission.js";
import { budgetOf } from "../../ledger/status.js";
import { headOfRequest } from "../../models/gateway/exchange.js";
import { type ChildTerms, delegateChild } from "../../project/delegation.js";
import type { Project } from "../../project/project.js";
import type { Runtime } from "../../project/runtime.js";
import type { Callers } from "../callers.js";
import { registerPurchaseRoutes } from "./payment-routes.js";
import { callerOf, fieldsOf } from "./requests.js";
import { registerAgentToolRoutes } from "./tool-routes.js";
import { registerAgentWorkRoutes } from "./work-routes.js";

const NO_BODY = Buffer.alloc(0);

/** The routes that take an agent's key, model calls apart. */
export function registerAgentRoutes(app: FastifyInstance, project: Project, runtime: Runtime, callers: Callers): void {
  identifyCallers(app, callers);

  app.get("/v1/budget", async (request) => {
    const caller = callerOf(request);
    await runtime.kernel.admitFree(caller);
    return budgetOf(project.ledger, caller.agent);
  });

  app.post("/v1/delegate", async (request) => {
    const limits = ["per_call", "allow", "expires_in", "max_calls", "rate"] as const;
    const { per_call, expires_in, max_calls, ...same } = fieldsOf(request, ["name", "budget"], [...limits]);
    const terms = { ...same, perCall: per_call, expiresIn: expires_in, maxCalls: max_calls };
    const { caller: _caller, ...child } = await delegateChild(project.ledger, callerOf(request), terms as ChildTerms);
    return child;
  });

  registerAgentToolRoutes(app, project, runtime);
  registerAgentWorkRoutes(app, runtime);
  registerPurchaseRoutes(app, runtime);

  // Whatever no other route claims is a list of models, or is refused as unmetered.
  app.all("/*", async (request, reply) => {
    await runtime.models.handle(
      callerOf(request),
      { ...headOfRequest(request.raw), takeBody: () => NO_BODY },
      reply.raw,
    );
    reply.hijack();
  });
}

/** Sets each request's caller before any route sees it. */
function identifyCallers(app: FastifyInstance, callers: Callers): void {
  app.decorateRequest("caller");
  app.decorateRequest("partner");

  app.addHook("onRequest", async (request) => {
    const found = await callers.identify(request.headers);
    request.setDecorator(typeof found === "function" ? "partner" : "caller", found);
  });

  // This hook is not async, so a call with a key pays for no promise.
  app.addHook("preHandler", (request, _reply, done) => {
    const prove = request.getDecorator<ProvenCaller | undefined>("partner");
    if (!prove) return done();
    const { method, url: target, headers, body } = request;
    prove({ method, target, headers, body: Buffer.isBuffer(body) ? body : NO_BODY }).then((caller) => {
      request.setDecorator<Caller>("caller", caller);
      done();
    }, done);
  });
}
