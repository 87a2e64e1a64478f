// A small ACP merchant and its card vault, each on loopback. The vault holds every token to its allowance.
import { createHmac, randomUUID } from "node:crypto";
import { Hono } from "hono";
import { listen } from "./listen.mjs";

const VERSION = "2026-04-17";
const MERCHANT_ID = "acme";
const SHIPPING = { standard: 0, express: 500 };
const HANDLER = {
  id: "card",
  name: "dev.acp.tokenized.card",
  version: "2026-01-22",
  spec: "https://acp.dev/handlers/tokenized.card",
  requires_delegate_payment: true,
  requires_pci_compliance: false,
  psp: "example",
  config_schema: "https://acp.dev/schemas/handlers/tokenized.card/config.json",
  instrument_schemas: ["https://acp.dev/schemas/handlers/tokenized.card/instrument.json"],
  config: { merchant_id: MERCHANT_ID },
};

/** Made-up secrets, for the project's environment. */
export const MERCHANT_ENV = {
  SHOP_KEY: "made-up-merchant-key",
  SHOP_WEBHOOK_SECRET: "made-up-webhook-secret",
  VAULT_KEY: "made-up-vault-key",
  CARD_NUMBER: "4242424242424242",
};

const totalOf = (amount) => [{ type: "total", display_text: "Total", amount }];
const failure = (status, code) => Response.json({ type: "invalid_request", code, message: code }, { status });

/** `prices` are in minor units. `intercept(request, honest, connection)` may answer in either server's place. */
export async function startMerchant({ prices, intercept = (_request, honest) => honest() }) {
  const state = { prices, sessions: new Map(), allowances: new Map(), charges: [] };
  const serve = (app, key) =>
    listen((request, { incoming }) =>
      intercept(request, () => checkHeaders(request, key) ?? app.fetch(request), incoming.socket),
    );
  const [shop, vault] = [
    await serve(shopOf(state), MERCHANT_ENV.SHOP_KEY),
    await serve(vaultOf(state), MERCHANT_ENV.VAULT_KEY),
  ];
  return {
    ...state,
    /** Its entry under `payments.sellers`. */
    settings: {
      rail: "acp",
      url: shop.url,
      key: "${SHOP_KEY}",
      merchant_id: MERCHANT_ID,
      webhook_secret: "${SHOP_WEBHOOK_SECRET}",
      vault: { url: vault.url, key: "${VAULT_KEY}", card: { number: "${CARD_NUMBER}", exp_month: 11, exp_year: 2035 } },
    },
    stop: () => Promise.all([shop.stop(), vault.stop()]),
  };
}

export function eventSignatureOf(body, { secret = MERCHANT_ENV.SHOP_WEBHOOK_SECRET, atMs = Date.now() } = {}) {
  const time = Math.floor(atMs / 1000);
  return `t=${time},v1=${createHmac("sha256", secret).update(`${time}.`).update(body).digest("hex")}`;
}

/** Posts a signed order event, as a merchant does. */
export function sendOrderEvent(url, event, options = {}) {
  const body = JSON.stringify(event);
  const headers = { "content-type": "application/json", "merchant-signature": eventSignatureOf(body, options) };
  return fetch(`${url}/agentic_checkout/webhooks/order_events`, { method: "POST", headers, body });
}

function checkHeaders({ method, headers }, key) {
  if (headers.get("authorization") !== `Bearer ${key}`) return failure(401, "unauthorized");
  if (headers.get("api-version") !== VERSION) return failure(400, "unsupported_api_version");
  return method === "POST" && !headers.get("idempotency-key") ? failure(400, "idempotency_key_required") : undefined;
}

function vaultOf({ allowances }) {
  return new Hono().post("/agentic_commerce/delegate_payment", async (context) => {
    const id = `vt_${randomUUID()}`;
    allowances.set(id, (await context.req.json()).allowance);
    return context.json({ id, created: new Date().toISOString(), metadata: {} }, 201);
  });
}

function shopOf(state) {
  const changing = (change) => async (context) => {
    const session = state.sessions.get(context.req.param("id"));
    if (session?.status !== "ready_for_payment") return failure(session ? 405 : 404, "not_open");
    return change(session, await context.req.json()) ?? context.json(session);
  };
  const update = (session, { selected_fulfillment_options: selected }) => {
    const items = session.line_items.reduce((sum, { totals }) => sum + totals[0].amount, 0);
    Object.assign(session, {
      selected_fulfillment_options: selected,
      totals: totalOf(items + SHIPPING[selected[0].option_id]),
    });
  };
  return new Hono()
    .post("/checkout_sessions", async (context) => open(state, await context.req.json()))
    .get("/checkout_sessions/:id", ({ req }) => Response.json(state.sessions.get(req.param("id"))))
    .post("/checkout_sessions/:id", changing(update))
    .post(
      "/checkout_sessions/:id/complete",
      changing((session, body) => complete(state, session, body)),
    )
    .post(
      "/checkout_sessions/:id/cancel",
      changing((session) => void Object.assign(session, { status: "canceled" })),
    );
}

function open({ prices, sessions }, { line_items: items, currency }) {
  if (items.some(({ id }) => !Object.hasOwn(prices, id))) return failure(400, "invalid_item");
  const session = {
    id: `cs_${randomUUID()}`,
    protocol: { version: VERSION },
    capabilities: { payment: { handlers: [HANDLER] } },
    status: "ready_for_payment",
    currency,
    line_items: items.map((item, index) => ({
      id: `li_${index}`,
      item,
      quantity: 1,
      totals: totalOf(prices[item.id]),
    })),
    fulfillment_options: Object.entries(SHIPPING).map(([id, amount]) => ({
      type: "shipping",
      id,
      title: id,
      totals: totalOf(amount),
    })),
    totals: totalOf(items.reduce((sum, { id }) => sum + prices[id], 0)),
    messages: [],
    links: [],
  };
  sessions.set(session.id, session);
  return Response.json(session, { status: 201 });
}

function complete({ allowances, charges }, session, { payment_data }) {
  const { token } = payment_data.instrument.credential;
  const [allowance, { amount }] = [allowances.get(token), session.totals[0]];
  const isAllowed =
    allowance?.checkout_session_id === session.id &&
    allowance.merchant_id === MERCHANT_ID &&
    allowance.currency === session.currency &&
    amount <= allowance.max_amount &&
    Date.now() < Date.parse(allowance.expires_at);
  if (!isAllowed) return failure(402, "payment_declined");
  allowances.delete(token);
  charges.push({ amount, allowance });
  const id = `ord_${charges.length}`;
  const order = {
    type: "order",
    id,
    checkout_session_id: session.id,
    permalink_url: `https://shop.example/${id}`,
    status: "confirmed",
  };
  Object.assign(session, { status: "completed", order });
  return undefined;
}
