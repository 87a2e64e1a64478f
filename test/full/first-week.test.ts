/** A team's first week, typed as a newcomer would, with the mistakes. Each answer must say what to do next. */

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { MERCHANT_ENV, startMerchant } from "../../examples/support/acp-merchant.mjs";
import { chio, serve } from "../support/cli.js";
import { temporaryFolder } from "../support/folders.js";
import { PROVIDER_KEY, post, simulatedProvider } from "../support/gateway.js";
import { startCluster } from "../support/postgres.js";

const TOOL_SERVER = fileURLToPath(new URL("../tools/server.mjs", import.meta.url));

test("a team's first week", { timeout: 240_000 }, async () => {
  const team = await newTeam();
  for (const day of [setUp, capThreeAgents, addPaidTool, hitAndRaiseLimit, approvePurchase, settleLostCall])
    await day(team);
  await moveToPostgres(team);
  await handOverEvidence(team);
});

async function setUp(team) {
  await team.fails("status", "Run chio init");
  await team.runs("init", 'The agent "team" has USD 25 a month');
  await team.fails("status", "There is one further up", { folder: join(team.folder, "src") });
  await team.start();
}

async function capThreeAgents(team) {
  await team.fails("agent add alice", "set in chio.yaml");
  team.append("  alice: { parent: team, limit: USD 1/day }");
  await team.fails("apply", "did you mean budget?");
  team.edit("limit:", "budget:");
  await team.fails("apply", "the period like per: day");
  team.edit("USD 1/day", "USD 1");
  team.append("  bob: { parent: team, budget: USD 20, approve_above: USD 1.50 }");
  team.append("  ci: { parent: team, budget: USD 10, per: day, allow: [/models/claude-sonet-4-5] }");
  await team.fails("token bob", "run chio apply");
  await team.runs(
    "apply",
    /added: alice, bob, ci\n.*ci is allowed \/models\/claude-sonet-4-5, which nothing here serves/s,
  );
  await team.fails("price sonnet", "claude-sonnet-4-5");
  team.edit("sonet", "sonnet");
  await team.runs("apply", /^Applied.\n {2}changed: ci\n$/);

  for (const agent of ["alice", "bob", "ci"]) team.keys[agent] = (await team.runs(`token ${agent}`)).trim();
  team.keys.confused = PROVIDER_KEY;
  expect(await (await team.ask("confused")).text()).toContain("A provider's key belongs in the gateway's config");
  expect((await team.ask("ci")).status).toBe(200);
  await team.runs(`run ci --unconfined -- ${process.execPath} --version`);
  await team.runs("status", /\n {2}ci .*\nFinished runs, which are left out: 1/);
  await team.runs("status ci", /^AGENT.*\nteam +25.00 +0.021 .*\n {2}ci +10.00 +0.021 .*\n$/);
}

async function addPaidTool(team) {
  team.append(`mcpServers:\n  search: { command: nod, args: [${TOOL_SERVER}], prices: { *: USD 0.05 } }`);
  await team.fails("apply", 'needs quotes: "*"');
  team.edit("{ *:", '{ "*":');
  await team.fails("apply", "did you mean tools?");
  team.edit("mcpServers", "tools");
  await team.fails("apply", "write command: [PROGRAM, ARGUMENT, ...]");
  team.edit("nod, args: [", "[nod, ");
  await team.runs("apply", /now serving: \/mcp\/search\n.*No agent may use search yet.*search is not found/s);

  expect(await team.search("bob")).toContain("bob may not use /tools/search/echo");
  await team.runs(`receipt explain ${await team.lastReceipt()}`, "add /tools/search/echo to the allow of bob");
  team.edit("approve_above: USD 1.50", "approve_above: USD 1.50, allow: [/models/*, /tools/search/*]");
  await team.runs("apply");
  expect(await team.search("bob")).toContain("the server's command was not found");
  team.edit("[nod, ", `[${process.execPath}, `);
  await team.runs("apply", /^Applied.\n {2}edited: tools\n$/);
  expect(await team.search("bob")).toContain("otters");
  await team.runs("status bob", /bob +20.00 +0.05 /);
}

async function hitAndRaiseLimit(team) {
  expect((await team.ask("alice", { max_tokens: 30_000 })).status).toBe(200);
  const refused = await team.ask("alice", { max_tokens: 64_000 });
  expect([refused.status, await refused.text()]).toEqual([402, expect.stringContaining("USD 0.456 spent")]);

  const refusal = await team.lastReceipt();
  await team.runs("receipt list --outcome deny --agent alice --since yesterday", refusal);
  await team.fails(`explain ${refusal}`, "chio receipt explain");
  await team.runs(`receipt explain ${refusal}`, /64000 output tokens at USD 15 a million.*chio topup/s);

  await team.fails("topup alice 5", 'chio topup fixer --amount "USD 5"');
  // What a shell leaves of an unquoted $25.
  await team.fails("topup alice --amount 5", /^chio: "5" has no currency. Write it like "USD 2.50", in quotes/);
  await team.runs("topup alice --amount USD50", /added USD 50.00.*an ancestor has only USD 24.473/s);
  await team.runs("status alice --json", '"limit":"51.00","topped_up":"50.00"');
  expect((await team.ask("alice", { max_tokens: 64_000 })).status).toBe(200);

  expect((await team.ask("alice", { system: "the provider's key has expired" })).status).toBe(401);
  await team.runs("receipt list --limit 1", "allow, and the provider answered 401");
  await team.runs(`receipt show ${await team.lastReceipt()}`, "the key under providers in chio.yaml");
}

async function approvePurchase(team) {
  const shop = { ...team.merchant.settings, record_arguments: true };
  team.append(`payments: ${JSON.stringify({ sellers: { shop } })}`);
  await team.runs("apply", "No agent may use shop yet");
  team.edit("approve_above: USD 1.50, allow: [", "approve_above: USD 1.50, allow: [/tools/shop/*, ");
  await team.runs("apply");

  const buy = () => team.post("bob", "/v1/checkout", { seller: "shop", line_items: [{ id: "pen" }] });
  const [approve] = /approval approve apr-[\w-]+/.exec(await (await buy()).text());
  await team.runs("status", "Calls that await your approval: 1");
  await team.runs("approval list", /bob +2.00 .*"line_items":\[\{"id":"pen"/);
  expect(team.merchant.charges).toEqual([]);
  await team.runs(approve);
  expect((await buy()).status).toBe(200);
  await team.runs("payment list", /bob +shop +acp +settled +2.00/);
}

async function settleLostCall(team) {
  expect((await team.ask("ci", { max_tokens: 10_000, system: "the line breaks" })).ok).toBe(false);
  await team.runs("status", "until you settle them: 1. See: chio hold list");
  await team.runs("hold list", /unknown +ci .*chio hold settle/s);
  await team.fails("hold release", /settle \[options\] <id>/);

  const lost = await team.lastReceipt();
  await team.runs(`receipt explain ${lost}`, "chio hold settle hold-");
  await team.runs(`hold settle ${lost} --amount USD0.02`, "at USD 0.02");
  expect(await team.runs(`receipt explain ${lost}`)).not.toContain("chio hold settle");
  await team.runs("hold list", /^Nothing is held.\n$/);
}

async function moveToPostgres(team) {
  const { url } = await (await startCluster()).newDatabase();
  team.append('store: "${CHIO_STORE}"');
  team.env.CHIO_STORE = url;
  await team.fails("apply", /^chio: [^\n]*Stop the gateways and run chio store copy[^\n]*\n$/);
  // The gateway is still spending from the old ledger, so the brake must still reach it.
  await team.runs("freeze ci", "the operator froze ci");
  expect((await team.ask("ci")).status).toBe(403);

  const before = await team.runs("status --json");
  await team.stop();
  await team.runs("store copy", "Next, start the gateways");
  await team.fails("status", "needs the environment variable CHIO_STORE", { env: {} });
  await team.start();
  expect(before).toContain(await team.runs("status --json"));
  expect((await team.ask("alice")).status).toBe(200);
}

async function handOverEvidence(team) {
  const folder = temporaryFolder();
  await team.fails("evidence .", "is not empty");
  const [audit] = /audit \S+ --key \w+/.exec(await team.runs(`evidence ${join(folder, "week")}`));
  const auditor = { folder, env: {} };
  await team.runs("status team", /team +25.00 +3.024 /);
  await team.runs(`${audit} --strict`, /add USD 0.02, which makes USD 3.024 spent in all.\nThe audit passed/, auditor);

  const file = join(folder, "week/receipts.jsonl");
  const receipts = readFileSync(file, "utf8");
  for (const secret of [PROVIDER_KEY, MERCHANT_ENV.CARD_NUMBER, team.keys.bob, "otters"])
    expect(receipts).not.toContain(secret);
  writeFileSync(file, receipts.replace('"cost_charged":2000000', '"cost_charged":1000000'));
  await team.fails(audit, "ReceiptAltered", auditor);
  writeFileSync(file, await team.runs("receipt export --format csv"));
  await team.fails(audit, "is the CSV summary", auditor);
}

/** An empty folder, with a provider and a merchant on loopback. */
async function newTeam() {
  const provider = await simulatedProvider({
    answer: ({ outputCap }) => ({ usage: { input: 2000, output: Math.min(outputCap, 30_000) } }),
    intercept({ body, protocol }, response) {
      if (!body.system || protocol === "count") return false;
      if (body.system === "the line breaks") response.destroy();
      else response.writeHead(401).end('{"type":"error","error":{"type":"authentication_error","message":"no"}}');
      return true;
    },
  });
  const merchant = await startMerchant({ prices: { pen: 200 } });
  onTestFinished(() => merchant.stop());
  return new Team(merchant, { ...MERCHANT_ENV, ANTHROPIC_API_KEY: PROVIDER_KEY, ANTHROPIC_BASE_URL: provider.url });
}

class Team {
  folder = temporaryFolder();
  keys = {};
  #config = join(this.folder, "chio.yaml");
  #gateway;

  constructor(merchant, env) {
    Object.assign(this, { merchant, env });
    mkdirSync(join(this.folder, "src"));
  }

  runs(line, answer = "", where = {}) {
    return this.#type(line, true, answer, where);
  }

  fails(line, answer, where = {}) {
    return this.#type(line, false, answer, where);
  }

  append(lines) {
    writeFileSync(this.#config, `${lines}\n`, { flag: "a" });
  }

  edit(from, to) {
    writeFileSync(this.#config, readFileSync(this.#config, "utf8").replace(from, to));
  }

  async start() {
    this.#gateway = await serve(this.folder, { env: this.env });
  }

  async stop() {
    this.#gateway.child.kill();
    expect((await this.#gateway.exited).code).toBe(0);
  }

  post(agent, path, body, init = {}) {
    return post({ url: this.#gateway.url, key: this.keys[agent] }, path, body, init);
  }

  async ask(agent, fields = {}) {
    const body = { model: "claude-sonnet-4-5", max_tokens: 1000, messages: [{ role: "user", content: "Hi" }] };
    const response = await this.post(agent, "/v1/messages", { ...body, ...fields });
    // The call is over only once its reply has been read.
    return new Response(await response.text(), response);
  }

  async search(agent) {
    const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "echo", arguments: { q: "otters" } } };
    const headers = { accept: "application/json, text/event-stream" };
    return (await this.post(agent, "/mcp/search", call, { headers })).text();
  }

  /** Its id as the table shows it. */
  async lastReceipt() {
    return /^[\da-f]{12}/m.exec(await this.runs("receipt list --limit 1"))[0];
  }

  async #type(line, succeeds, answer, { folder = this.folder, env = this.env }) {
    const { code, stdout, stderr } = await chio(folder, line.split(" "), { env });
    expect(stdout + stderr, `chio ${line}`).toMatch(answer);
    expect(code === 0, `chio ${line}: ${stderr}`).toBe(succeeds);
    return stdout + stderr;
  }
}
