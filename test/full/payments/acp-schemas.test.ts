import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { expect, test } from "vitest";
import { eventSchema, sessionSchema, tokenSchema, totalOf } from "../../../src/payments/acp/messages.js";
import { acpWorld, CART, refusalOf } from "../../payments/support.js";
import { readVectors } from "../../support/vectors.js";

const published = (kind, file) => readVectors("acp", kind, "2026-04-17", file);
const ajv = addFormats(new Ajv2020({ strict: false }))
  .addSchema(published("spec", "json-schema/schema.agentic_checkout.json"), "checkout")
  .addSchema(published("spec", "json-schema/schema.delegate_payment.json"), "vault");

const MESSAGES = [
  [/^POST \/checkout_sessions$/, "checkout", "CheckoutSessionCreateRequest", "CheckoutSession"],
  [/^POST .*\/complete$/, "checkout", "CheckoutSessionCompleteRequest", "CheckoutSessionWithOrder"],
  [/^POST .*\/cancel$/, "checkout", "CancelSessionRequest", "CheckoutSession"],
  [/^POST \/checkout_sessions\/[^/]+$/, "checkout", "CheckoutSessionUpdateRequest", "CheckoutSession"],
  [/^POST .*\/delegate_payment$/, "vault", "DelegatePaymentRequest", "DelegatePaymentResponse"],
  [/^GET /, "checkout", undefined, "CheckoutSession"],
];

function errorsIn(bundle, name, message) {
  const validate = ajv.getSchema(`${bundle}#/$defs/${name}`);
  return validate(message) ? [] : validate.errors;
}

test("every message, in both directions, is valid under the published schemas", async () => {
  const exchanges = [];
  const intercept = async (request, honest) => {
    const sent = await request.clone().text();
    const response = await honest();
    exchanges.push({
      line: `${request.method} ${new URL(request.url).pathname}`,
      sent,
      answer: await response.clone().json(),
    });
    return response;
  };
  const { project, buyer } = await acpWorld({ intercept, agent: { budget: "USD 10" } });
  const address = {
    name: "A. Buyer",
    line_one: "1 Main St",
    city: "Springfield",
    state: "IL",
    country: "US",
    postal_code: "62701",
  };
  const cart = { ...CART, fulfillment_details: { address }, fulfillment_option_id: "express", coupons: ["NONE"] };
  await project.payments.verify((await buyer.checkout("shop", cart)).payment.id);
  await refusalOf(buyer.checkout("shop", cart));

  for (const [pattern, bundle, request, response] of MESSAGES) {
    const matching = exchanges.filter(({ line }) => pattern.test(line));
    expect(matching, String(pattern)).not.toEqual([]);
    for (const { sent, answer } of matching) {
      if (request) expect(errorsIn(bundle, request, JSON.parse(sent)), request).toEqual([]);
      expect(errorsIn(bundle, response, answer), response).toEqual([]);
    }
  }
  expect(errorsIn("vault", "DelegatePaymentRequest", {})).not.toEqual([]);
});

test("the published examples are read", () => {
  const examples = published("examples", "examples.agentic_checkout.json");
  const sessions = Object.entries(examples).filter(([name]) =>
    /checkout_session_response$|^checkout_session_/.test(name),
  );
  expect(sessions.length).toBeGreaterThan(5);
  for (const [name, session] of sessions) expect(totalOf(sessionSchema.parse(session)), name).toBeTypeOf("number");
  for (const name of ["webhook_order_create_event", "webhook_order_update_event"]) {
    expect(eventSchema.parse(examples[name]).data.checkout_session_id).toBe(examples[name].data.checkout_session_id);
  }
  const { delegate_payment_success_response: token } = published("examples", "examples.delegate_payment.json");
  expect(tokenSchema.parse(token).id).toBe(token.id);
});
