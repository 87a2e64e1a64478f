import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { hashJson, NO_CONTENT_HASH } from "../../src/core/hash.js";
import { uuid7 } from "../../src/core/ids.js";
import { SeedSigner } from "../../src/core/signer.js";
import { receiptPages } from "../../src/ledger/history.js";
import { Ledger } from "../../src/ledger/ledger.js";
import { authorize } from "../../src/ledger/rules/authorize.js";
import { close } from "../../src/ledger/rules/close.js";
import { applyPolicy } from "../../src/ledger/rules/policy.js";
import { openSqliteStore } from "../../src/ledger/sqlite/store.js";
import { budgetOf } from "../../src/ledger/status.js";
import { Writer } from "../../src/ledger/writer.js";
import { temporaryFolder } from "./folders.js";

export const signer = new SeedSigner("07".repeat(32));
export const USD = 1_000_000;

/** Gives a function that opens one new, empty store as often as a test likes. */
export async function newSqliteStore() {
  const path = join(temporaryFolder(), "ledger.db");
  return () => openSqliteStore(path);
}

/** Stops the date at a moment, for the rest of the test. Timers still run. */
export function setClock(moment) {
  if (!vi.isFakeTimers()) {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
  }
  vi.setSystemTime(moment);
}

export function termsOf(agents) {
  const ancestorsOf = (name) => (agents[name].parent ? [agents[name].parent, ...ancestorsOf(agents[name].parent)] : []);
  return Object.entries(agents).map(([id, { parent: _, ...terms }]) => ({
    id,
    ancestors: ancestorsOf(id),
    timezone: "UTC",
    waitMs: 0,
    allowUnbounded: false,
    lowerCap: false,
    approvalWaitMs: 0,
    mustPrepay: false,
    delegation: { depth: 8, children: 1000 },
    constraints: [],
    allow: [{ server: "models", tool: "*" }],
    ...terms,
  }));
}

export function requestFor({ tool = "m", parameters = {}, ...rest } = {}) {
  const action = { parameters, parameter_hash: hashJson(parameters) };
  return {
    resource: { server: "models", tool },
    action,
    redaction_mode: "summary",
    tool_origin: "caller_executed",
    ...rest,
  };
}

export function completed(units, excess = "owed") {
  return { kind: "completed", cost: units === undefined ? undefined : { units }, contentHash: NO_CONTENT_HASH, excess };
}

/** One process's ledger, with short ways to call its operations. `wrap` can put faults in the store. */
export async function testLedger(openStore, agents, wrap = (store) => store) {
  const store = wrap(onTestClock(await openStore()));
  const ledger = new Ledger(store, signer, new Writer(store, signer, `lease-${uuid7()}`));
  onTestFinished(() => ledger.close());
  const driver = {
    ledger,
    revision: 1,
    async apply(declared, occasion = "apply") {
      const change = { hash: hashJson(declared), document: declared, agents: termsOf(declared), occasion };
      const result = await ledger.commit(applyPolicy, change);
      driver.revision = await ledger.query({ sql: "SELECT doc FROM head", params: [] }).then(revisionOf);
      return result;
    },
    submit(agent, units, { request, ...rest } = {}) {
      const quote = units === undefined ? undefined : { units };
      const ask = { callId: uuid7(), caller: { agent }, policyRevision: driver.revision, quote, waitedMs: 0 };
      return ledger.submit(authorize, { ...ask, request: requestFor(request), ...rest });
    },
    ask: (...call) => driver.submit(...call).result,
    async hold(...call) {
      const answer = await driver.ask(...call);
      if (answer.status !== "held") throw new Error(`no hold: ${JSON.stringify(answer)}`);
      return answer.nonce.reserved_hold_id;
    },
    async close(holdId, outcome) {
      const sealed = await ledger.commit(close, { holdId, outcome });
      return sealed && JSON.parse(sealed.json);
    },
    spend: async (agent, units) => driver.close(await driver.hold(agent, units), completed(units)),
    budget: (agent) => budgetOf(ledger, agent),
    async receipts() {
      const receipts = [];
      for await (const page of receiptPages(ledger)) receipts.push(...page.map(({ json }) => JSON.parse(json)));
      return receipts;
    },
  };
  await driver.apply(agents, "first_use");
  return driver;
}

function revisionOf([head]) {
  return JSON.parse(head.doc).policyRevision;
}

/** A database server has a clock of its own, which `setClock` would not reach. */
function onTestClock(store) {
  return withTransactions(store, () => ({ nowMs: Date.now() }));
}

/** The store, with some members of each transaction replaced. */
export function withTransactions(store, overrides) {
  const overlay = (target, members) =>
    new Proxy(target, {
      get(_, name) {
        const value = name in members ? members[name] : target[name];
        return typeof value === "function" && !(name in members) ? value.bind(target) : value;
      },
    });
  const begin = async () => {
    const transaction = await store.begin();
    return overlay(transaction, overrides(transaction));
  };
  return overlay(store, { begin });
}
