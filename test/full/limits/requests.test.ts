import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import * as limits from "../../../src/core/limits.js";
import { signCapability } from "../../../src/grants/capability.js";
import { decodeChain, decodeProof, encodeChain } from "../../../src/grants/partners/headers.js";
import { signerOf } from "../../../src/grants/partners/key-pair.js";
import { MAX_SERVER_TOOLS, MAX_TOOL_USES } from "../../../src/models/allowances.js";
import { SellerHttp } from "../../../src/payments/seller-http.js";
import { startAdminGateway } from "../../admin/support.js";
import { plan } from "../../models/fixtures.js";
import { callAs, capture, startPartnerGateway, subAgentOf } from "../../partners/support.js";
import { acpWorld, CART, gatewayFor, plainServer, sharedChain, x402World } from "../../payments/support.js";
import { allocate, openNode, openPool } from "../../pools/fixtures.js";
import { serve } from "../../support/cli.js";
import { chat, ENV, post } from "../../support/gateway.js";
import * as work from "../../work/support.js";
import { atEachLimit, served, times } from "./boundary.js";

const moneyOf = (project) => async () =>
  (await project.status()).agents.map(({ spent, held, limit }) => [spent, held, limit]);

/** For input that is within one limit, and is then refused for another reason. */
const onlyIf = (cause) => (error) => (error.message.includes(cause) ? Promise.reject(error) : undefined);

describe("a gateway", () => {
  const tools = { shop: { prices: { "*": "USD 0.01" }, record_arguments: true } };
  const fixer = { budget: "USD 2", allow: ["/models/*", "/tools/*"], guards: { for: "/tools/*", paths: "/work" } };
  async function start() {
    const gateway = await startAdminGateway({ config: { tools, agents: { fixer } } });
    return { ...gateway, state: moneyOf(gateway.project) };
  }
  async function evaluate(gateway, fields) {
    const body = { tool_server: "shop", tool_name: "buy", request_id: "a", ...fields };
    const answer = JSON.parse(await served(post(gateway, "/v1/evaluate", body)));
    if (answer.error) throw new Error(answer.error.message);
    return answer.receipt;
  }
  async function admin(gateway, path, body?) {
    const answer = await gateway.admin(path, body);
    if (answer.status !== 200) throw new Error(answer.body.error.message);
  }
  const delegate = (gateway, terms) =>
    served(post(gateway, "/v1/delegate", { name: "kid", budget: "USD 1", ...terms }));
  const hourly = (days) =>
    `/spend?by=hour&since=2020-01-01T00:00:00Z&until=${new Date(Date.UTC(2020, 0, 1 + days)).toISOString()}`;

  atEachLimit(start, [
    ["a tool's name", limits.MAX_NAME_LENGTH, (size, it) => evaluate(it, { tool_name: "a".repeat(size) }), "to 200"],
    [
      "a request id",
      limits.MAX_REQUEST_ID_LENGTH,
      (size, it) => evaluate(it, { request_id: "a".repeat(size) }),
      "to 255",
    ],
    [
      "guarded paths",
      limits.MAX_GUARDED_PATHS,
      (count, it) => evaluate(it, { parameters: { paths: times(count, (n) => `/work/${n}`) } }),
      "1000 paths",
    ],
    [
      "a guarded path",
      limits.MAX_PATH_LENGTH,
      (size, it) => evaluate(it, { parameters: { path: "/work".padEnd(size, "/ab") } }),
      `longer than ${limits.MAX_PATH_LENGTH} characters`,
    ],
    [
      "a child's name",
      limits.MAX_DELEGATED_NAME_LENGTH,
      (size, it) => delegate(it, { name: "a".repeat(size) }),
      "to 64",
    ],
    [
      "a child's resources",
      limits.MAX_DELEGATED_PATTERNS,
      (count, it) => delegate(it, { allow: times(count, (n) => `/models/m${n}`) }),
      "up to 200",
    ],
    ["a child's life", limits.MAX_DURATION_MS / 1000, (expires_in, it) => delegate(it, { expires_in }), "365000 days"],
    [
      "a note",
      limits.MAX_NOTE_LENGTH,
      (size, it) => admin(it, "/top-up", { agent: "fixer", amount: "$1", note: "a".repeat(size) }),
      "1000",
    ],
    [
      "a topped-up limit",
      limits.MAX_AMOUNT_UNITS / 1e6,
      (usd, it) => admin(it, "/top-up", { agent: "fixer", amount: `$${usd - 2}` }),
      "1000000000.00 at most",
    ],
    [
      "an admin request",
      limits.MAX_FORM_VALUES,
      (count, it) =>
        admin(it, "/delegate", { parent: "fixer", allow: Array(count - 3).fill("/models/*") }).catch(
          onlyIf("values at most"),
        ),
      "10000 values at most",
    ],
    ["a page", limits.MAX_ADMIN_PAGE_SIZE, (size, it) => admin(it, `/receipts?limit=${size}`), "200"],
    ["an hourly report", limits.MAX_HOURLY_REPORT_DAYS, (days, it) => admin(it, hourly(days)), "32 days at most"],
  ]);

  test("a chain of budgets, delegated ones included", async () => {
    const agents = {
      fixer: { budget: "USD 2", delegation: { depth: limits.MAX_BUDGET_DEPTH - 1 } },
      kid: { budget: "USD 2", parent: "fixer" },
    };
    const gateway = await startAdminGateway({ config: { agents } });
    let agent = { name: "kid" };
    const deeper = () => gateway.project.delegate(agent.name, { name: "a", budget: "USD 1" });
    for (let length = 2; length < limits.MAX_BUDGET_DEPTH; length++) agent = await deeper();
    await expect(deeper()).rejects.toThrow("kid may delegate to a depth of 14");
    await served(chat({ ...gateway, key: agent.key }));
  });

  test("larger arguments are recorded by their hash, and no intent makes a receipt large", async () => {
    const gateway = await start();
    const sized = (size, request_id) => evaluate(gateway, { request_id, parameters: { text: "a".repeat(size - 11) } });
    expect((await sized(limits.MAX_RECORDED_ARGUMENT_BYTES, "a")).redaction_mode).toBe("none");
    expect((await sized(limits.MAX_RECORDED_ARGUMENT_BYTES + 1, "b")).action.parameters).toEqual({});
    const governed_intent = { purpose: "a".repeat(2 ** 20), id: "a".repeat(2 ** 20) };
    expect(JSON.stringify(await evaluate(gateway, { request_id: "c", governed_intent })).length).toBeLessThan(10_000);
  });

  test("a delegated agent's full name", async () => {
    const { project } = await start();
    let parent = "fixer";
    for (let depth = 0; depth < 7; depth++)
      parent = (await project.delegate(parent, { name: "語".repeat(64), budget: "$1" })).name;
    const room = limits.MAX_FULL_NAME_BYTES - Buffer.byteLength(`${parent}/`) - 120;
    const child = (size) => project.delegate(parent, { name: "語".repeat(40) + "a".repeat(size), budget: "$1" });
    await expect(child(room + 1)).rejects.toThrow("1500 bytes at most");
    expect(Buffer.byteLength((await child(room)).name)).toBe(limits.MAX_FULL_NAME_BYTES);
  });

  test("a provider's reply that is too large keeps its hold, and the gateway goes on", {
    timeout: 180_000,
  }, async () => {
    let size = limits.MAX_REPLY_BYTES + 1;
    const reply = '{"usage": {"prompt_tokens": 1, "completion_tokens": 1000}}';
    const intercept = (_, response) => Boolean(response.end(Buffer.alloc(size, " ").fill(reply, 0, reply.length)));
    const gateway = await startAdminGateway({ simulator: { intercept } });
    await expect(served(chat(gateway))).rejects.toThrow("a reply may be 256 MiB at most");
    size--;
    expect(await served(chat(gateway))).toHaveLength(limits.MAX_REPLY_BYTES);
    expect(await moneyOf(gateway.project)()).toEqual([["0.01", "0.10", "2.00"]]);
  });

  const search = { type: "web_search_20250305", name: "web_search" };
  atEachLimit(() => {}, [
    [
      "server tools",
      MAX_SERVER_TOOLS,
      (count) => plan("messages", { tools: Array(count).fill(search) }),
      "8 server tools",
    ],
    [
      "a server tool's uses",
      MAX_TOOL_USES,
      (max_uses) => plan("messages", { tools: [{ ...search, max_uses }] }),
      "1000 uses",
    ],
  ]);
});

describe("a partner", () => {
  async function start() {
    const gateway = await startPartnerGateway();
    const holder = subAgentOf(gateway.acme);
    const [root, { signature: _signature, ...token }] = holder.capability;
    const withGrants = (grantsOf) => {
      const scope = { grants: grantsOf(token.scope.grants[0]) };
      return { ...holder, capability: [root, signCapability({ ...token, scope }, signerOf(gateway.acme.privateKey))] };
    };
    const withId = (id) => ({
      ...holder,
      capability: [root, signCapability({ ...token, id }, signerOf(gateway.acme.privateKey))],
    });
    return { ...gateway, holder, withGrants, withId };
  }
  const constrained = (it, constraints) => it.withGrants((grant) => [{ ...grant, constraints }]);
  const sizeLimit = { type: "max_args_size", value: 9000 };

  function chainOf(size, it) {
    const withGlob = (length) => constrained(it, [{ type: "model_glob", value: ["flat", "a".repeat(length)] }]);
    return served(callAs(it, withGlob(size - JSON.stringify(withGlob(0).capability).length)));
  }

  async function proofOf(size, it) {
    const proof = Buffer.from((await capture(it, it.holder)).headers["chio-proof"], "base64url").toString();
    return decodeProof(Buffer.from(proof.padEnd(size)).toString("base64url"));
  }

  atEachLimit(start, [
    [
      "constraints",
      limits.MAX_GRANT_CONSTRAINTS,
      (count, it) => served(callAs(it, constrained(it, Array(count).fill(sizeLimit)))),
      "64 constraints",
    ],
    [
      "grants",
      limits.MAX_DELEGATED_PATTERNS,
      (count, it) =>
        served(
          callAs(
            it,
            it.withGrants((grant) => Array(count).fill(grant)),
          ),
        ),
      "200 grants",
    ],
    [
      "a token's id",
      limits.MAX_DELEGATED_NAME_LENGTH,
      (size, it) => served(callAs(it, it.withId("a".repeat(size)))),
      "at id",
    ],
    ["an inflated chain", limits.MAX_CHAIN_BYTES, chainOf, "128 KiB"],
    ["a proof, before base64", (limits.MAX_PROOF_BYTES * 3) / 4, proofOf, "4 KiB"],
  ]);

  test("a chain that does not compress is refused by its sender and by the gateway", async () => {
    const it = await start();
    const noise = (count) => times(count, (n) => createHmac("sha256", "seed").update(`${n}`).digest("base64url"));
    const chainWith = (count) => constrained(it, [{ type: "model_glob", value: ["flat", ...noise(count)] }]);
    expect(encodeChain(chainWith(230).capability).length).toBeGreaterThan(limits.MAX_CHAIN_HEADER_BYTES - 1024);
    await served(callAs(it, chainWith(230)));
    expect(() => encodeChain(chainWith(300).capability)).toThrow("12 KiB compressed");
    expect(() => decodeChain("A".repeat(limits.MAX_CHAIN_HEADER_BYTES + 1))).toThrow("12 KiB compressed");
  });
});

test("an agent's unclosed allocations", { timeout: 180_000 }, async () => {
  const pool = await openPool();
  const node = await openNode(pool);
  const loadOne = async () => node.pools.load((await allocate(pool, node, "USD 0.01")).signed);
  for (let count = 0; count < limits.MAX_UNCLOSED_ALLOCATIONS; count++) await loadOne();
  await expect(loadOne()).rejects.toThrow("has 100 allocations");
});

describe("payments", () => {
  const chain = sharedChain();

  async function merchant() {
    const world = await acpWorld();
    return { ...(await gatewayFor(world.project)), state: moneyOf(world.project) };
  }
  /** Whether the body was read, since what is in these is then refused for another reason. */
  const read = (path) => async (size, gateway) => {
    const response = await post(gateway, path, "{}".padEnd(size));
    if (response.status === 413) await served(response);
  };
  const checkout = (count, it) =>
    served(post(it, "/v1/checkout", { seller: "shop", ...CART, coupons: Array(count - 8).fill("a") }));

  atEachLimit(merchant, [
    ["a purchase's values", limits.MAX_FORM_VALUES, checkout, "10000 values at most"],
    [
      "an order's event",
      limits.MAX_WEBHOOK_BYTES,
      read("/acp/shop/agentic_checkout/webhooks/order_events"),
      "1024 KiB at most",
    ],
    ["a verdict", limits.MAX_VERDICT_BYTES, read("/v1/work/verdicts"), "4 KiB at most"],
  ]);

  async function replyOf(size) {
    const { url } = await plainServer(() => new Response(Buffer.alloc(size)));
    const http = new SellerHttp();
    const { body, reason } = await http.send({ url: new URL(url), method: "GET", headers: {} }, 60_000);
    await http.close();
    if (body?.length !== size) throw new Error(reason);
  }

  async function redirected(hops) {
    let left = hops;
    const unpaid = ({ honest }) =>
      left-- > 0 ? new Response(null, { status: 307, headers: { location: "/api/paid" } }) : honest();
    const { buyer, url } = await x402World(chain, { unpaid });
    await buyer.buy(url);
  }

  atEachLimit(() => {}, [
    ["a seller's reply", limits.MAX_PURCHASE_BYTES, replyOf, "over 32 MiB"],
    ["redirects", limits.MAX_PURCHASE_REDIRECTS, redirected, "more than 5 times"],
  ]);
});

describe("work", () => {
  const chain = work.sharedChain();
  async function start() {
    const world = await work.workProject(chain);
    return { ...world, agreement: await world.agree(), state: world.money };
  }

  atEachLimit(start, [
    [
      "an output",
      limits.MAX_WORK_CONTENT_BYTES,
      (size, it) => it.submit(it.agreement, "good\n".padEnd(size)),
      "16 MiB at most",
    ],
    [
      "the time to decide",
      limits.MAX_WORK_PERIOD_MS / 1000,
      (seconds, it) => it.draft({ decideWithin: `${seconds}s` }),
      "to 30d",
    ],
    [
      "the time to submit",
      limits.MAX_WORK_PERIOD_MS / 1000,
      (seconds, it) => it.draft({ submitWithin: `${seconds}s` }),
      "to 30d",
    ],
  ]);
});

test("the largest request, with a long number in it, fits a small heap", { timeout: 180_000 }, async () => {
  const { folder, key } = await startAdminGateway();
  const { url } = await serve(folder, { env: { ...ENV, NODE_OPTIONS: "--max-old-space-size=512" } });
  const body = `{"n": 0.30000000000000004, "text": "${"x".repeat(limits.MAX_REQUEST_BYTES - 100)}"}`;
  await expect(served(post({ url, key }, "/v1/evaluate", body))).rejects.toThrow("unknown field");
});
