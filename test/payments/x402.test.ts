import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import {
  decodePaymentRequiredHeader,
  encodePaymentRequiredHeader,
  encodePaymentSignatureHeader,
} from "@x402/core/http";
import { describe, expect, expectTypeOf, onTestFinished, test } from "vitest";
import { isAuthoritativeSpendReceipt } from "../../src/receipts/index.js";
import { post } from "../support/gateway.js";
import { gatewayFor, PRICE, plainServer, refusalOf, sharedChain, x402World } from "./support.js";

const chain = sharedChain();
const STRANGER = `0x${"12".repeat(20)}`;

/** Answers the unpaid request with the seller's own challenge, changed. */
const offering =
  (change) =>
  async ({ honest }) => {
    const challenge = decodePaymentRequiredHeader((await honest()).headers.get("payment-required"));
    const accepts = challenge.accepts.map((it) => ({ ...it, ...change }));
    return new Response("", {
      status: 402,
      headers: { "payment-required": encodePaymentRequiredHeader({ ...challenge, accepts }) },
    });
  };

test("a purchase settles, its receipt proves spend, and the chain agrees with the ledger", async () => {
  const { project, buyer, url, received, money, folder, wallet, authorizations } = await x402World(chain, {
    agent: { must_prepay: true },
  });
  const { response, receipt, payment } = await buyer.buy(`${url}?city=Private`);
  expect(await response.json()).toMatchObject({ forecast: "sunny" });
  expect(receipt.metadata.financial).toMatchObject({
    cost_charged: 250_000,
    settlement_status: "settled",
    payment_reference: payment.reference,
  });
  expect(isAuthoritativeSpendReceipt(receipt, project.publicKey)).toBe(true);
  expect(receipt.describe()).toContain(`settlement settled ${payment.reference}`);
  expect(payment).toMatchObject({ quoted: "0.25", observed: "0.25", charged: "0.25", mismatches: [] });
  expect(payment.execution_nonce_ref).toBe(receipt.metadata.execution_nonce.nonce_id);
  expect([await received(), await money()]).toEqual([PRICE, { spent: "0.25", held: "0.00" }]);

  const state = join(folder, ".chio");
  const stored = readdirSync(state, { withFileTypes: true })
    .filter((it) => it.isFile())
    .map(({ name }) => readFileSync(join(state, name), "latin1"))
    .join();
  expect(stored).toContain(payment.reference);
  for (const secret of [wallet.key.slice(2), authorizations[0].payload.signature.slice(2), "Private"])
    expect(stored).not.toContain(secret);
});

test("purchases at once never pass the budget, and each signs one authorization", async () => {
  const { buyer, url, received, money, authorizations } = await x402World(chain);
  const results = await Promise.allSettled(Array.from({ length: 7 }, () => buyer.buy(url)));
  expect(results.map((it) => it.reason?.code ?? "paid").sort()).toEqual([
    ...Array(3).fill("budget"),
    ...Array(4).fill("paid"),
  ]);
  expect([authorizations.length, await received(), await money()]).toEqual([
    4,
    4n * PRICE,
    { spent: "1.00", held: "0.00" },
  ]);
});

test("a repeated request id reaches the seller no more, even when both are sent at once", async () => {
  const { buyer, url, authorizations, requests } = await x402World(chain);
  const both = await Promise.allSettled([1, 2].map(() => buyer.buy(url, { requestId: "once" })));
  expect(both.map((it) => it.reason?.code).sort()).toEqual(["duplicate_request", undefined]);
  const sent = requests.length;
  expect((await refusalOf(buyer.buy(url, { requestId: "once" }))).code).toBe("duplicate_request");
  expect([authorizations.length, requests.length]).toEqual([1, sent]);
});

test("nothing is signed until an operator approves", async () => {
  const { project, buyer, url, authorizations } = await x402World(chain, { agent: { approve_above: "USD 0.10" } });
  const parked = await refusalOf(buyer.buy(url));
  expect([parked.code, authorizations]).toEqual(["approval_pending", []]);
  await project.approve(parked.data.approvalId);
  expect((await buyer.buy(url)).payment.status).toBe("settled");
});

test("a free page costs nothing and leaves a receipt, and the seller's echo of a header is redacted", async () => {
  const unpaid = ({ request }) => Response.json({ seen: request.headers.get("authorization") });
  const { buyer, url } = await x402World(chain, {
    unpaid,
    seller: { headers: { Authorization: "Bearer made-up-seller-key" } },
  });
  const { response, payment, receipt } = await buyer.buy(url, { headers: { authorization: "mine" } });
  expect([await response.json(), payment, receipt.metadata.financial.cost_charged]).toEqual([
    { seen: "[redacted]" },
    undefined,
    0,
  ]);
});

test("an echoed header is redacted in a body that is not UTF-8, whose other bytes are kept", async () => {
  const page = (text) => Buffer.from(`\xff${text}\xe9`, "latin1");
  const { buyer, url } = await x402World(chain, {
    unpaid: ({ request }) => new Response(page(request.headers.get("authorization"))),
    seller: { headers: { Authorization: "Bearer made-up-seller-key" } },
  });
  expect(Buffer.from(await (await buyer.buy(url)).response.arrayBuffer())).toEqual(page("[redacted]"));
});

test("the seller's validity period is capped", async () => {
  const { buyer, url, authorizations } = await x402World(chain, { unpaid: offering({ maxTimeoutSeconds: 10 ** 9 }) });
  await buyer.buy(url);
  expect(Number(authorizations[0].payload.authorization.validBefore)).toBeLessThanOrEqual(Date.now() / 1000 + 300);
});

describe("refuses, with a receipt and no signature,", () => {
  test.each([
    ["the upto scheme", { unpaid: offering({ scheme: "upto" }) }, "offer_refused", "scheme upto"],
    ["Permit2", { unpaid: offering({ extra: { assetTransferMethod: "permit2" } }) }, "offer_refused", "permit2"],
    ["an unlisted asset", { unpaid: offering({ asset: STRANGER }) }, "offer_refused", "not listed"],
    ["an unlisted network", { unpaid: offering({ network: "eip155:8453" }) }, "offer_refused", "eip155:8453"],
    ["a negative price", { unpaid: offering({ amount: "-1" }) }, "offer_refused", "terms"],
    ["an absurd price", { unpaid: offering({ amount: "9".repeat(40) }) }, "not_configured", "too little"],
    ["an unlisted payee", { seller: { pay_to: STRANGER } }, "offer_refused", "pay_to"],
    ["a 402 that is not x402", { unpaid: () => new Response("pay", { status: 402 }) }, "offer_refused", "no x402"],
    ["a price above per_call", { agent: { per_call: "USD 0.10" } }, "per_call", "0.10"],
    ["a price above max_price", { maxPrice: "$0.20" }, "per_call", "allows USD 0.20"],
  ])("%s", async (_name, options, code, words) => {
    const { project, buyer, url, authorizations, money } = await x402World(chain, options);
    const refusal = await refusalOf(buyer.buy(url, { maxPrice: options.maxPrice }));
    expect(refusal).toMatchObject({ code, message: expect.stringContaining(words) });
    expect((await project.history.receipt(refusal.data.receiptId)).decision.verdict).toBe("deny");
    expect([authorizations, await money()]).toEqual([[], { spent: "0.00", held: "0.00" }]);
  });
});

describe("sends nothing", () => {
  test.each([
    ["out of scope", { allow: ["/models/*"] }, "scope"],
    ["past its max_calls", { max_calls: 0 }, "max_calls"],
    ["past a guard", { guards: [{ sellers: ["another"] }] }, "guard"],
  ])("%s", async (_name, agent, code) => {
    const { buyer, url, requests } = await x402World(chain, { agent });
    expect([(await refusalOf(buyer.buy(url))).code, requests]).toEqual([code, []]);
  });

  test.each([
    ["past its max_calls", { max_calls: 2 }, {}, 2],
    ["past its rate", { rate: "3/h" }, {}, 3],
    ["under one request id", {}, { requestId: "once" }, 1],
  ])("%s, when the requests race to a seller who serves them unpaid", async (_name, agent, options, served) => {
    const { buyer, url, requests } = await x402World(chain, { agent, unpaid: () => new Response("free") });
    const results = await Promise.allSettled(Array.from({ length: 20 }, () => buyer.buy(url, options)));
    expect([results.filter(({ status }) => status === "fulfilled").length, requests.length]).toEqual([served, served]);
  });

  test("to an unlisted URL, however it is reached", async () => {
    const strays = [];
    const other = await plainServer((request) => Response.json(strays.push(request)));
    const unpaid = ({ request, honest }) => {
      const to = new URL(request.url).searchParams.get("to");
      return to ? new Response("", { status: 302, headers: { location: to } }) : honest();
    };
    const { buyer, url, seller, requests } = await x402World(chain, { unpaid });
    for (const path of ["/apix", "/api/../admin", "/api/%2e%2e/admin", "/api/..%2fadmin", "/api/..;/admin"]) {
      expect((await refusalOf(buyer.buy(seller.url + path))).message).toContain("under no seller");
    }
    expect([(await refusalOf(buyer.buy(other.url))).code, requests]).toEqual(["scope", []]);
    expect((await refusalOf(buyer.buy(`${url}?to=${other.url}/api`))).message).toContain("redirects outside");
    expect(strays).toEqual([]);
    expect((await buyer.buy(`${seller.url}/api/old?to=/api/paid`)).payment.status).toBe("settled");
  });
});

test("a valid payment proof admits nothing", async () => {
  const { project, buyer, url, authorizations, requests } = await x402World(chain, { agent: { budget: "USD 0.25" } });
  const { payment, response } = await buyer.buy(url);
  const report = await project.payments.verify(payment.id);
  expect(report).toMatchObject({ verified: true, authoritative_spend: true, tool_call_decision: { verdict: "deny" } });
  expectTypeOf(report.tool_call_decision.verdict).toEqualTypeOf<"deny">();

  const gateway = await gatewayFor(project);
  const signature = encodePaymentSignatureHeader(authorizations[0]);
  const headers = {
    "payment-signature": signature,
    "x-payment": signature,
    "payment-response": response.headers.get("payment-response"),
  };
  const sent = requests.length;
  for (const key of [payment.reference, signature, Buffer.from(JSON.stringify(report)).toString("base64")]) {
    expect((await post({ ...gateway, key }, "/v1/fetch", { url }, { headers })).status).toBe(401);
  }
  expect((await post(gateway, "/v1/fetch", { url, approval_token: report })).status).toBe(403);
  expect((await post(gateway, "/v1/fetch", { url }, { headers })).status).toBe(402);
  expect((await post(gateway, "/v1/fetch", { url, headers })).status).toBe(400);
  expect(requests.slice(sent).filter((it) => it.headers.has("payment-signature"))).toEqual([]);
});

test("an agent buys over HTTP and over MCP", async () => {
  const { project, url, received } = await x402World(chain);
  const gateway = await gatewayFor(project);
  const answer = await (await post(gateway, "/v1/fetch", { url, body: "{}" })).json();
  expect(answer).toMatchObject({ status: 200, body: expect.stringContaining("sunny"), payment: { status: "settled" } });

  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  const requestInit = { headers: { authorization: `Bearer ${gateway.key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${gateway.url}/mcp/chio`), { requestInit }));
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["fetch"]);
  const result = await client.callTool({ name: "fetch", arguments: { url } });
  expect(JSON.parse(result.content[0].text)).toMatchObject({ status: 200, payment: { status: "settled" } });
  const refused = await client.callTool({ name: "fetch", arguments: { url, max_price: "USD 0.01" } });
  expect([refused.isError, refused._meta["chio/refusal"], await received()]).toEqual([true, "per_call", 2n * PRICE]);
});
