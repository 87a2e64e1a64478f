import { startTestGateway } from "../../support/gateway.js";
import { httpToolServer } from "../../tools/fixtures.js";
import { clientOf, posting } from "../client.js";
import { fuzz, SECRET } from "../harness.js";
import { pathOf, REQUESTS } from "./model-calls.js";

const cents = (units) => ({ units, currency: "USD" });
const RICH = { budget: "USD 1000000", allow: ["/models/*", "/tools/*"], wait: "0" };

fuzz("model routes", 20, async () => {
  const price = { input: 3, output: 15, web_search: 0.01 };
  const models = { M: { provider: "openai", context_window: 9000, price } };
  const { url, key } = await startTestGateway({
    config: { models, agents: { fixer: { ...RICH, guards: { max_size: "1 MiB" } } } },
    simulator: { keepRequests: false, answer: () => ({ usage: { input: 1, output: 1 } }) },
  });
  const send = clientOf(url);
  const bodies = ["chat", "responses", "embeddings"].map((name) => [pathOf(name), REQUESTS[name][0]]);
  return posting((path, body) => send(key, path, body), bodies);
});

fuzz("tool and delegation routes", 40, async () => {
  const tools = {
    shop: { prices: { buy: "USD 0.01" }, record_arguments: true },
    web: { url: (await httpToolServer()).url, prices: { "*": "USD 0.01" } },
  };
  const guards = [{ domains: "shop.test" }, { paths: "/work" }];
  const { url, key } = await startTestGateway({ config: { tools, guards, agents: { fixer: RICH } } });
  const send = clientOf(url);
  const governed_intent = {
    purpose: "toner",
    max_amount: cents(5),
    metered_billing: { quote: { quotedCost: cents(1) } },
  };
  const parameters = { url: "https://shop.test/a", path: "/work/a", count: 1 };
  const evaluation = { tool_server: "shop", tool_name: "buy", request_id: "UNIQUE", parameters };
  const terms = { per_call: cents(1), allow: ["/models/*"], expires_in: "1s", max_calls: 3, rate: "6/min" };
  const accept = "application/json, text/event-stream";
  return posting(
    (path, body) => send(key, path, body, { accept }),
    [
      ["/v1/evaluate", { ...evaluation, governed_intent, quote: { quoted_cost: cents(1) } }],
      ["/v1/evaluate", { ...evaluation, approval_token: { id: "a", signature: "00" } }],
      ["/v1/delegate", { name: "UNIQUE", budget: "USD 1", ...terms }],
      ["/mcp/web", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "echo", arguments: { text: "a" } } }],
    ],
  );
});

fuzz("reconciling a nonce", 15, async () => {
  const tools = { shop: { prices: { buy: "USD 0.01" } } };
  const { url, key, project } = await startTestGateway({ config: { tools, agents: { fixer: RICH } } });
  const [send, token] = [clientOf(url), await project.toolToken("shop")];
  const call = { tool_server: "shop", tool_name: "buy", request_id: "one", parameters: { text: SECRET } };
  const { execution_nonce } = JSON.parse(await send(key, "/v1/evaluate", JSON.stringify(call)));
  const redemption = { execution_nonce, arguments: call.parameters };
  return posting(
    (path, body) => send(token, path, body),
    [
      ["/v1/redeem", redemption],
      ["/v1/reconcile", { ...redemption, realized_cost: cents(1), content_hash: "0".repeat(64) }],
    ],
  );
});

async function adminWorld() {
  const config = { tools: { shop: { prices: { buy: "USD 0.01" } } }, agents: { fixer: RICH } };
  const { url, key, project } = await startTestGateway({ config });
  const [send, token] = [clientOf(url), await project.controlToken()];
  const chat = { model: "flat", max_tokens: 100, messages: [] };
  await send(key, "/v1/chat/completions", JSON.stringify(chat));
  const [{ id }] = await project.history.receipts({ limit: 1 });
  return { id, admin: (path, body) => send(token, `/admin/v1${path}`, body) };
}

fuzz("admin bodies", 30, async () => {
  const { id, admin } = await adminWorld();
  const child = {
    name: "UNIQUE",
    budget: cents(1),
    per_call: "$0.01",
    allow: ["/models/*"],
    expires_in: 1,
    rate: "1/s",
  };
  return posting(admin, [
    ["/top-up", { agent: "fixer", amount: "USD 1", note: "for the demo" }],
    ["/unfreeze", { agent: "fixer" }],
    ["/keys", { agent: "fixer", unless_revoked: true }],
    ["/delegate", { parent: "fixer", ...child, max_calls: 1 }],
    ["/tool-tokens", { server: "shop" }],
    [`/receipts/${id}/correct`, { amount: "USD 0.5", note: "as billed" }],
    ["/reports/comptroller", { agent: "fixer", since: 1, until: 4_000_000_000 }],
  ]);
});

fuzz("admin queries", 30, async () => {
  const { id, admin } = await adminWorld();
  const [since, until] = ["2020-01-01T00:00:00Z", "2020-01-09T00:00:00Z"];
  const samples = [
    `/budgets?search=fix&fold_over=3&toggled=fixer&limit=5&cursor=fixer`,
    `/spend?by=agent,hour&since=${since}&until=${until}&agent=fixer&top=3&cursor=0`,
    "/spend?by=day&days=30&whole=true",
    `/receipts?agent=fixer&since=${since}&limit=5&cursor=${id}`,
    `/receipts/${id}`,
    `/log/proofs/${id}`,
    "/export?cursor=1",
    "/holds?state=open&cursor=a",
    "/payments?agent=fixer&mismatched=true",
    "/forecasts?agent=fixer",
  ];
  // Node refuses a longer request line before the product sees it.
  const targetOf = (bytes) => `/${String(bytes.subarray(1, 1500)).replace(/[^!-~]|#/gu, encodeURIComponent)}`;
  return { samples, check: (bytes) => admin(targetOf(bytes)) };
});
