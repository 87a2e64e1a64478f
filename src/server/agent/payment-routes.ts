import { isUtf8 } from "node:buffer";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { MAX_WEBHOOK_BYTES } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import type { RawPurchase } from "../../payments/rails.js";
import type { Runtime } from "../../project/runtime.js";
import { callerOf, hangupOf, jsonBodyOf } from "./requests.js";

/** The routes by which an agent buys, in a scope that has already found the caller. */
export function registerPurchaseRoutes(app: FastifyInstance, runtime: Runtime): void {
  app.post("/v1/fetch", async (request, reply) => {
    const purchase = purchaseIn(request, reply);
    const { goods, payment, receipt } = await (await runtime.payments.load()).fetch(purchase);
    reply.header("chio-receipt-id", receipt.id);
    return {
      status: goods.status,
      headers: goods.headers,
      ...bodyOf(goods),
      payment,
      receipt: JSON.parse(receipt.json),
    };
  });

  app.post("/v1/checkout", async (request, reply) => {
    const purchase = purchaseIn(request, reply);
    const { goods, payment, receipt } = await (await runtime.payments.load()).checkout(purchase);
    reply.header("chio-receipt-id", receipt.id);
    return { order: goods, payment, receipt: JSON.parse(receipt.json) };
  });
}

/** Where an ACP merchant sends its order events. Its signature is its only credential, and opens nothing else. */
export function registerOrderWebhook(app: FastifyInstance, runtime: Runtime): void {
  const url = "/acp/:seller/agentic_checkout/webhooks/order_events";
  app.post<{ Params: { seller: string } }>(
    url,
    { bodyLimit: MAX_WEBHOOK_BYTES },
    async ({ params, headers, body }, reply) => {
      try {
        await runtime.policy.refresh();
        // A stranger must not be able to make a gateway with no merchants load the rails.
        if (runtime.policy.payments.settings.sellers[params.seller]?.rail !== "acp") {
          throw new Refusal("unknown_key", "There is no such merchant.");
        }
        const { acp } = await runtime.payments.load();
        await acp.receive(params.seller, headers["merchant-signature"], Buffer.isBuffer(body) ? body : Buffer.alloc(0));
        return { received: true };
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        const [status, answer] = WEBHOOK_ERRORS[error.code] ?? UNAVAILABLE;
        return reply
          .code(status)
          .send({ ...answer, message: status < 500 ? error.message : "Send the event again later." });
      }
    },
  );
}

type WebhookError = [status: number, { type: string; code: string }];
const UNAVAILABLE: WebhookError = [503, { type: "service_unavailable", code: "unavailable" }];
const WEBHOOK_ERRORS: Partial<Record<Refusal["code"], WebhookError>> = {
  unknown_key: [401, { type: "invalid_request", code: "invalid_signature" }],
  malformed: [400, { type: "invalid_request", code: "invalid_payload" }],
  too_large: [413, { type: "invalid_request", code: "invalid_payload" }],
};

function purchaseIn(request: FastifyRequest, reply: FastifyReply): RawPurchase {
  const { request_id, governed_intent, approval_token, ...args } = jsonBodyOf(request);
  return {
    caller: callerOf(request),
    hangup: hangupOf(reply),
    arguments: args,
    requestId: request_id ?? request.headers["idempotency-key"],
    intent: governed_intent,
    approvalToken: approval_token,
  };
}

/** A seller's reply as JSON can carry it. */
export function bodyOf({ body }: { body: Buffer }): { body: string } | { body_base64: string } {
  return isUtf8(body) ? { body: String(body) } : { body_base64: body.toString("base64") };
}
