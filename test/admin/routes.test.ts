import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { expect, test } from "vitest";
import { verifyReceipt } from "../../src/receipts/index.js";
import { ROUTES } from "../../src/server/admin/routes.js";
import { allocate, openPool } from "../pools/fixtures.js";
import { budgetOf } from "../support/gateway.js";
import { startAdminGateway, startBusyGateway } from "./support.js";

/** Calls a route, and checks the request and the answer against the OpenAPI document that the gateway serves. */
async function documentedClient({ url, admin }) {
  const { paths, components } = await (await fetch(`${url}/openapi.json`)).json();
  const ajv = addFormats(new Ajv2020({ strict: false, validateSchema: false }));
  const faultsOf = ({ content }, value) =>
    ajv.validate({ ...content["application/json"].schema, components }, value) ? "" : ajv.errorsText();
  return async (path, { id = "", query = "", body = undefined } = {}) => {
    const { requestBody, responses } = paths[`/admin/v1${path}`][body ? "post" : "get"];
    const answer = await admin(path.replace("{id}", id) + query, body);
    expect([path, answer.status, faultsOf(responses[200], answer.body)]).toEqual([path, 200, ""]);
    if (requestBody) expect(faultsOf(requestBody, body)).toBe("");
    return answer.body;
  };
}

async function everyItem(admin, path) {
  const items = [];
  for (let cursor = ""; ; ) {
    const { body } = await admin(path + cursor);
    items.push(...body.items);
    if (!body.next) return items;
    cursor = `&cursor=${encodeURIComponent(body.next)}`;
  }
}

test("every list answers as the OpenAPI document says, and no two routes share a name", async () => {
  const call = await documentedClient(await startBusyGateway());
  const lists = ROUTES.filter(({ method, input }) => method === "GET" && input.safeParse({}).success);
  expect(lists.length).toBeGreaterThan(8);
  for (const { path } of lists) await call(path);
  expect(new Set(ROUTES.map(({ id }) => id)).size).toBe(ROUTES.length);
  expect(new Set(ROUTES.map(({ method, path }) => method + path)).size).toBe(ROUTES.length);
});

test("every action takes effect and leaves a signed record", async () => {
  const gateway = await startBusyGateway();
  const { project } = gateway;
  const call = await documentedClient(gateway);
  await gateway.buy("order-2");
  const [[hold], [first, second]] = [await project.holds(), await project.approvals()];
  const [served] = await project.history.receipts({ outcome: "allow" });
  const agent = "fixer";

  for (const [type, path, body, id] of [
    ["top_up", "/top-up", { agent, amount: "$1.50", note: "for the release" }],
    ["hold_settled", "/holds/{id}/settle", { amount: "USD 0.04" }, hold.id],
    ["correction", "/receipts/{id}/correct", { amount: "USD 0.01" }, served.id],
    ["approval_decided", "/approvals/{id}/approve", {}, first.id],
    ["approval_decided", "/approvals/{id}/deny", {}, second.id],
    ["delegation", "/delegate", { parent: agent, name: "tests", budget: "USD 0.10" }],
    ["frozen", "/freeze", { agent }],
    ["unfrozen", "/unfreeze", { agent }],
    ["key_issued", "/keys", { agent }],
    ["revoked", "/revoke", { agent }],
    ["key_issued", "/tool-tokens", { server: "shop" }],
    ["revoked", "/tool-tokens/revoke", { server: "shop" }],
    ["key_issued", "/sign-in", {}],
    ["key_issued", "/control-tokens", {}],
    ["revoked", "/control-tokens/revoke", {}],
  ]) {
    const [last] = await project.history.receipts({ limit: 1 });
    await call(path, { id, body });
    const [record, before] = await project.history.receipts({ limit: 2 });
    expect([path, record.metadata.ledger_event.type, before.id]).toEqual([path, type, last.id]);
    expect(verifyReceipt(record, project.publicKey).ok).toBe(true);
  }
  expect(await budgetOf(project)).toMatchObject({ limit: "3.50", spent: "0.05", held: "0.00", state: "revoked" });
});

test("a receipt comes with its hold, its charge and every check", async () => {
  const gateway = await startBusyGateway();
  const call = await documentedClient(gateway);
  const latest = async (outcome) => {
    const { items } = await call("/receipts", { query: `?agent=fixer&outcome=${outcome}` });
    return call("/receipts/{id}", { id: items[0].id });
  };
  const resultsOf = (checks) => [...new Set(checks.map(({ result }) => result))];

  const served = await latest("allow");
  expect(served).toMatchObject({ held: "0.10", charged: "0.03", resource: "/models/flat" });
  expect(resultsOf([...served.checks.integrity, ...served.checks.spend])).toEqual(["passed"]);
  const refused = await latest("deny");
  expect(refused).toMatchObject({ attempted: "3.00", verdict: expect.stringMatching(/^deny: budget/) });
  expect(resultsOf(refused.checks.spend)).toEqual(["passed", "failed", "not_reached"]);
  expect(refused.checks.spend).toContainEqual({ name: "NotAllowDecision", result: "failed" });

  const lost = await latest("incomplete");
  expect(lost.hold_state).toBe("unknown");
  await gateway.project.settleHold(lost.id, "USD 0.07");
  const { hold_state, charged_now } = await latest("incomplete");
  expect([hold_state, charged_now]).toEqual([undefined, "0.07"]);
  expect(await call("/spend", { query: "?by=day,model&days=2" })).toMatchObject({ totals: { spent: "0.10" } });
});

test("a hold that no gateway is driving is offered for settling", async () => {
  const { admin, project, buy } = await startBusyGateway();
  await project.approve((await project.approvals())[0].id);
  await buy();
  expect((await admin("/holds?state=open")).body.items).toMatchObject([{ amount: "0.60", can_settle: true }]);
});

test("pages of allocations cover those made and those loaded, newest first", async () => {
  const pool = await openPool();
  const { admin, project } = await startAdminGateway({
    config: { agents: { fixer: { budget: "USD 9" }, eu: { budget: "USD 9", pool: pool.publicKey } } },
  });
  const ids = [];
  for (let turn = 0; turn < 3; turn++) {
    const [made, loaded] = [await allocate(project, pool, "USD 1", "fixer"), await allocate(pool, project, "USD 1")];
    await project.pools.load(loaded.signed);
    ids.push(made.id, loaded.id);
  }
  expect((await everyItem(admin, "/allocations?limit=2")).map(({ id }) => id)).toEqual(ids.sort().reverse());
  expect((await admin("/allocations?limit=1")).body.total).toBe(6);
});

test("pages cover a list once, and the tree folds, searches and follows changes", async () => {
  const { admin, project } = await startBusyGateway();
  await admin("/budgets");
  for (const name of ["b", "a-1", "a"]) await project.delegate("fixer", { name, budget: "USD 0.10" });
  await project.delegate("fixer/a", { name: "deep", budget: "USD 0.01" });
  const names = async (query) => (await everyItem(admin, `/budgets?limit=2${query}`)).map(({ name }) => name);

  expect(await names("")).toEqual((await project.status()).agents.map(({ name }) => name));
  expect(await names("&fold_over=2")).toEqual(["team", "fixer"]);
  expect(await names("&fold_over=2&toggled=fixer,fixer/a")).toEqual([
    "team",
    "fixer",
    "fixer/a",
    "fixer/a-1",
    "fixer/b",
  ]);
  expect(await names("&fold_over=0&search=DEEP")).toEqual(["fixer/a/deep"]);
  expect((await admin("/budgets?search=fixer/b&cursor=fixer/a")).body.items).toHaveLength(1);
  await project.freeze("fixer");
  expect((await admin("/budgets?limit=3")).body.items.map(({ state, is_frozen }) => [state, is_frozen])).toEqual([
    ["active", false],
    ["frozen", true],
    ["frozen", false],
  ]);

  const paged = await everyItem(admin, "/receipts?limit=3");
  expect(paged.map(({ receipt }) => receipt)).toEqual(await project.history.receipts());
});

test("a mistake is named, and changes nothing", async () => {
  const { admin, project } = await startAdminGateway();
  const before = await project.history.receipts();
  for (const [status, message, path, body] of [
    [400, /Unrecognized key: "agnet"/, "/freeze", { agnet: "fixer" }],
    [400, /agent: /, "/unfreeze", { agent: "" }],
    [400, /agent: /, "/unfreeze", { agent: null }],
    [400, /JSON body/, "/unfreeze?agent=fixer", {}],
    [400, /must be one JSON object/, "/freeze", ["fixer"]],
    [400, /is ambiguous/, "/top-up", { agent: "fixer", amount: "USD 1,000" }],
    [400, /no agent named "fixr"/, "/keys", { agent: "fixr" }],
    [400, /limit: /, "/receipts?limit=100000"],
    [400, /since: /, "/receipts?since=yesterday"],
    [400, /Cannot group by "colour"/, "/spend?by=colour"],
    [404, /No receipt matches/, "/receipts/rcpt-ffff"],
    [404, /openapi.json/, "/freeze"],
  ]) {
    expect(await admin(path, body)).toMatchObject({
      status,
      body: { error: { message: expect.stringMatching(message) } },
    });
  }
  expect(await project.history.receipts()).toHaveLength(before.length);
});
