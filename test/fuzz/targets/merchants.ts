import { expect } from "vitest";
import { eventSignatureOf } from "../../../examples/support/acp-merchant.mjs";
import { acpWorld, CART, gatewayFor } from "../../payments/support.js";
import { clientOf, posting, unique } from "../client.js";
import { checkMessage, fuzz, SECRET } from "../harness.js";

async function merchantWorld({ intercept = undefined } = {}) {
  const agent = { budget: "USD 1000000", per_call: "USD 10" };
  const world = await acpWorld({ agent, seller: { timeout: "5s" }, intercept });
  const { url, key } = await gatewayFor(world.project);
  const send = clientOf(url, { blamingOthers: intercept !== undefined });
  const committedCents = async () => {
    const { spent, held } = await world.money();
    return Math.round((Number(spent) + Number(held)) * 100);
  };
  return { ...world, committedCents, send: (...request) => send(key, ...request) };
}

fuzz("checkouts", 15, async () => {
  const { send } = await merchantWorld();
  const cart = { seller: "shop", ...CART, max_price: "USD 1", request_id: "UNIQUE", governed_intent: { purpose: "a" } };
  return posting(send, [["/v1/checkout", cart]]);
});

const SESSION = {
  id: "UNIQUE",
  status: "ready_for_payment",
  currency: "usd",
  totals: [{ type: "total", amount: 25 }],
  line_items: [{ id: "toner" }],
  fulfillment_options: [{ id: "post", type: "shipping" }],
  capabilities: { payment: { handlers: [{ id: "card", name: "dev.acp.tokenized.card" }] } },
  messages: [{ code: "low_stock", content: SECRET }],
};
const ORDER = { id: "ord_1", checkout_session_id: "UNIQUE", status: "confirmed" };
/** In the order in which a purchase asks for them. */
const ANSWERS = [SESSION, { ...SESSION }, { id: SECRET }, { ...SESSION, status: "completed", order: ORDER }];

fuzz("a merchant's and a vault's answers", 25, async () => {
  let [count, answers, asked] = [0, [], []];
  const intercept = async (request) => {
    // Earlier purchases are left as they are, so that only this one moves money.
    if (request.method === "GET" || request.url.endsWith("/cancel")) return new Response(null, { status: 503 });
    return new Response(answers[asked.push(await request.json()) - 1]);
  };
  const { send, committedCents, project } = await merchantWorld({ intercept });
  const cart = JSON.stringify({ seller: "shop", ...CART, fulfillment_option_id: "post" });
  async function check(bytes, sample) {
    count++;
    answers = ANSWERS.map((it) => unique(it === sample ? bytes : Buffer.from(JSON.stringify(it)), count));
    asked = [];
    const before = await committedCents();
    const bought = await send("/v1/checkout", cart);
    const [, , token, completion] = asked;
    const [taken, allowed] = [(await committedCents()) - before, completion ? token.allowance.max_amount : 0];
    // Only a completed order can say that less was taken than the token allowed.
    if (bought) expect(taken >= 0 && taken <= allowed).toBe(true);
    else expect(taken).toBe(allowed);
    checkMessage(JSON.stringify(await project.history.receipts({ limit: 1 })));
    return bought;
  }
  return { samples: ANSWERS, check };
});

fuzz("a merchant's order events", 25, async () => {
  const { send, buyer, committedCents, project } = await merchantWorld();
  const { order } = await buyer.checkout("shop", CART);
  const adjustments = [{ type: "refund", status: "completed", amount: 5, description: SECRET }];
  async function check(bytes) {
    const headers = { "merchant-signature": eventSignatureOf(bytes) };
    const received = await send("/acp/shop/agentic_checkout/webhooks/order_events", bytes, headers);
    expect(await committedCents()).toBe(25);
    checkMessage(JSON.stringify([await project.payments.list(), await project.history.receipts({ limit: 1 })]));
    return received;
  }
  return { samples: [{ type: "order_update", data: { ...order, status: "shipped", adjustments } }], check };
});
