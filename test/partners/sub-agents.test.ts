import { expect, test } from "vitest";
import { signCapability } from "../../src/grants/capability.js";
import { generateKeyPair } from "../../src/grants/partners/index.js";
import { signerOf } from "../../src/grants/partners/key-pair.js";
import { writeConfig } from "../support/folders.js";
import { budgetOf } from "../support/gateway.js";
import { setClock } from "../support/ledger.js";
import { CHAT, callAs, endOf, rowsIn, startPartnerGateway, subAgentOf } from "./support.js";

const TOOLS = { tools: { search: { prices: { "*": "USD 0.40" } } } };
const nameOf = ({ capability }) => ["acme", ...capability.slice(1).map(({ id }) => id)].join("/");

async function edit(gateway, terms) {
  Object.assign(gateway.settings.agents.acme, terms);
  writeConfig(gateway.settings, gateway.folder);
  await gateway.project.apply();
}

async function evaluate(gateway, holder, request_id) {
  const call = { tool_server: "search", tool_name: "query", parameters: { q: "a" }, request_id };
  const { status, error } = await (await callAs(gateway, holder, call, "/v1/evaluate")).json();
  return error?.code ?? status;
}

/** The holder's last token with changes, signed again by its parent's holder. */
function reissued(parent, child, change) {
  const { schema: _schema, issuer: _issuer, signature: _signature, ...terms } = child.capability.at(-1);
  const token = signCapability({ ...terms, ...change(terms) }, signerOf(parent.privateKey));
  return { ...child, capability: [...child.capability.slice(0, -1), token] };
}

test("each token is a budget, and cousins racing under the partner's cap never pass it", async () => {
  const gateway = await startPartnerGateway({ config: TOOLS, terms: { allow: ["/tools/search/*"] } });
  const cousins = [1, 2, 3, 4].map(() => subAgentOf(subAgentOf(gateway.acme)));
  const ends = await Promise.all(
    cousins.flatMap((cousin) => ["a", "b", "c"].map((id) => evaluate(gateway, cousin, id))),
  );
  expect(ends.sort()).toEqual([...Array(5).fill("authorized"), ...Array(7).fill("budget")]);
  expect((await budgetOf(gateway.project, "acme")).held).toBe("2.00");
  for (const cousin of cousins) expect(Number((await budgetOf(gateway.project, nameOf(cousin))).held)).toBeLessThan(1);
});

test("a sub-agent is held to its own terms", async () => {
  const gateway = await startPartnerGateway();
  const endUnder = (terms) => endOf(callAs(gateway, subAgentOf(gateway.acme, terms)));
  expect(await endUnder({ budget: "USD 0.05" })).toBe("budget");
  expect(await endUnder({ perCall: "USD 0.05" })).toBe("per_call");
  expect(await endUnder({ allow: ["/models/other"] })).toBe("scope");
  expect(await endUnder({ maxCalls: 0 })).toBe("max_calls");
  expect(await endUnder({ constraints: [{ type: "max_args_size", value: 10 }] })).toBe("guard");
  expect(await endUnder({ constraints: [{ type: "only_on_sundays" }] })).toBe("guard");
  expect(await endUnder({ allow: ["/models/flat"], perCall: "USD 0.10" })).toBe("ok");
  expect(() => subAgentOf(gateway.acme, { budget: "USD 3" })).toThrow("above the parent's");
  expect(() => subAgentOf(gateway.acme, { per_call: "USD 1" })).toThrow("per_call is not one of");
  expect(() => subAgentOf(subAgentOf(gateway.acme, { delegate: false }))).toThrow("no more than its parent");

  const brief = subAgentOf(gateway.acme, { expiresIn: "1m" });
  expect(await endOf(callAs(gateway, brief))).toBe("ok");
  setClock(Date.now() + 61_000);
  expect(await endOf(callAs(gateway, brief))).toBe("expired");
});

test("a chain that is broken, forged or wider is refused, and leaves nothing", async () => {
  const gateway = await startPartnerGateway({ terms: { per_call: "USD 1", approve_above: "USD 0.50" } });
  const { acme } = gateway;
  const [child, sibling] = [subAgentOf(acme), subAgentOf(acme)];
  const grandchild = subAgentOf(child);
  const [root, middle, leaf] = grandchild.capability;
  const regrant = (change) =>
    reissued(child, grandchild, ({ scope }) => ({ scope: { grants: [{ ...scope.grants[0], ...change }] } }));
  const cases = [
    ["capability_invalid", { ...grandchild, capability: [middle, leaf] }],
    ["capability_invalid", { ...grandchild, capability: [root, leaf] }],
    ["capability_invalid", { ...grandchild, capability: [...sibling.capability, leaf] }],
    [
      "capability_invalid",
      { ...grandchild, capability: [root, { ...middle, expires_at: middle.expires_at + 1 }, leaf] },
    ],
    ["capability_invalid", reissued(grandchild, grandchild, () => ({}))],
    ["capability_invalid", reissued(child, grandchild, ({ issued_at }) => ({ issued_at: issued_at + 3600 }))],
    ["scope", reissued(child, grandchild, () => ({ expires_at: middle.expires_at + 1 }))],
    ["scope", regrant({ max_total_cost: { units: 101, currency: "USD" } })],
    ["scope", regrant({ max_cost_per_invocation: undefined })],
    ["scope", regrant({ constraints: [] })],
    ["scope", regrant({ server_id: "*" })],
  ];
  expect(await Promise.all(cases.map(([, holder]) => endOf(callAs(gateway, holder))))).toEqual(
    cases.map(([name]) => name),
  );
  expect([await rowsIn(gateway, "agents"), await rowsIn(gateway, "proofs")]).toEqual([2, 0]);

  expect(await endOf(callAs(gateway, grandchild))).toBe("ok");
  expect(await endOf(callAs(gateway, regrant({ max_invocations: 5 })))).toBe("request_conflict");
  const { schema: _schema, ...respelt } = { ...leaf, algorithm: "ed25519" };
  expect(await endOf(callAs(gateway, { ...grandchild, capability: [root, middle, respelt] }))).toBe("ok");
  expect(await rowsIn(gateway, "agents")).toBe(4);
});

test("the limits of depth and number apply, and the deepest chain fits in a header", async () => {
  const deepest = await startPartnerGateway({ terms: { delegation: { depth: 15 } } });
  const descend = (holder, depth) => (depth === 0 ? holder : descend(subAgentOf(holder), depth - 1));
  expect(await endOf(callAs(deepest, descend(deepest.acme, 15)))).toBe("ok");

  const gateway = await startPartnerGateway({ terms: { delegation: { depth: 1, children: 2 } } });
  const ends = [];
  for (const depth of [2, 1, 1]) ends.push(await endOf(callAs(gateway, descend(gateway.acme, depth))));
  expect(ends).toEqual(["scope", "ok", "scope"]);

  const few = await startPartnerGateway({ terms: { delegation: { children: 2 } } });
  expect(await endOf(callAs(few, descend(few.acme, 3)))).toBe("scope");
});

test("freeze and revoke reach sub-agents, seen or not, and a fresh start revives no token", async () => {
  const gateway = await startPartnerGateway();
  const { acme, project } = gateway;
  const [seen, unseen, dismissed] = [1, 2, 3].map(() => subAgentOf(acme));
  const ends = (...holders) => Promise.all(holders.map((holder) => endOf(callAs(gateway, holder))));
  expect(await ends(seen, dismissed)).toEqual(["ok", "ok"]);
  await project.revoke(nameOf(dismissed));
  expect(await ends(seen, dismissed, subAgentOf(dismissed))).toEqual(["ok", "revoked", "revoked"]);

  await project.freeze("acme");
  expect(await ends(acme, seen, unseen)).toEqual(["frozen", "frozen", "frozen"]);
  await project.unfreeze("acme");
  await project.revoke("acme");
  expect(await ends(acme, seen, unseen)).toEqual(["revoked", "revoked", "revoked"]);
  const fresh = { ...acme, capability: await project.partnerCapability("acme") };
  expect(await ends(acme, seen, unseen, fresh)).toEqual(["revoked", "revoked", "revoked", "ok"]);
});

test("tokens outlive an edit of the terms, which binds them at once, but not a new public key", async () => {
  const gateway = await startPartnerGateway();
  const holders = [gateway.acme, subAgentOf(gateway.acme)];
  const ends = (body = CHAT) => Promise.all(holders.map((holder) => endOf(callAs(gateway, holder, body))));
  expect(await ends()).toEqual(["ok", "ok"]);
  holders.push(subAgentOf(gateway.acme));
  await edit(gateway, { per_call: "USD 0.05" });
  expect(await ends()).toEqual(["per_call", "per_call", "per_call"]);
  expect(await ends({ ...CHAT, max_tokens: 100 })).toEqual(["ok", "ok", "ok"]);

  const { public_key } = gateway.settings.agents.acme;
  await edit(gateway, { public_key: generateKeyPair().publicKey });
  expect(await ends()).toEqual(["revoked", "revoked", "revoked"]);
  await edit(gateway, { public_key });
  expect(await ends()).toEqual(["revoked", "revoked", "revoked"]);
});
