import fc from "fast-check";
import { expect, test } from "vitest";
import { formatAmount } from "../../../src/core/money.js";
import { settleHold, topUp } from "../../../src/ledger/rules/adjustments.js";
import { allBudgets } from "../../../src/ledger/status.js";
import { spentBy } from "../../../src/receipts/receipt.js";
import { completed, setClock, testLedger } from "../../support/ledger.js";

const HOUR_MS = 3_600_000;
const PERIOD_MS = { hour: HOUR_MS, day: 24 * HOUR_MS };

/** The ledger as a list of calls, from which every figure is worked out afresh. */
class PlainLedger {
  nowMs = Date.parse("2027-03-01T22:00:00Z");
  entries = [];
  agents = {
    root: { limit: 300 },
    team: { limit: 200, parent: "root", per: "day" },
    a: { limit: 120, parent: "team", per: "hour" },
    b: { limit: 150, parent: "team" },
  };

  lineage(name) {
    return name ? [name, ...this.lineage(this.agents[name].parent)] : [];
  }

  total(name, field) {
    const period = PERIOD_MS[this.agents[name].per] ?? Number.POSITIVE_INFINITY;
    const isNow = ({ atMs }) => Math.floor(atMs / period) === Math.floor(this.nowMs / period);
    const counted = this.entries.filter((entry) => entry.budgets.includes(name) && isNow(entry));
    return counted.reduce((sum, entry) => sum + (entry[field] ?? 0), 0);
  }

  status(name) {
    const [spent, held] = [this.total(name, "spent"), this.total(name, "open") + this.total(name, "kept")];
    return { limit: this.agents[name].limit + this.total(name, "granted"), spent, held };
  }

  ask(agent, units, requestId) {
    if (requestId && this.entries.some((entry) => entry.agent === agent && entry.requestId === requestId)) {
      return { verdict: "duplicate_request" };
    }
    const budgets = this.lineage(agent);
    const free = (name) => this.status(name).limit - this.status(name).spent - this.status(name).held;
    if (units > 0 && budgets.some((name) => units > free(name) + this.total(name, "open")))
      return { verdict: "budget" };
    if (units > 0 && budgets.some((name) => units > free(name))) return { verdict: "wait_timeout" };
    const entry = { agent, budgets, atMs: this.nowMs, open: units, requestId, state: "open" };
    this.entries.push(entry);
    return { verdict: "held", entry };
  }
}

const agent = fc.constantFrom("team", "a", "b");
const units = fc.integer({ min: 0, max: 70 });
const ask = fc.record({ agent, units, requestId: fc.constantFrom(undefined, undefined, "x", "y") });
const step = fc.oneof(
  { weight: 4, arbitrary: fc.record({ do: fc.constant("ask"), batch: fc.array(ask, { minLength: 1, maxLength: 3 }) }) },
  {
    weight: 5,
    arbitrary: fc.record({
      do: fc.constantFrom("complete", "complete", "reverse", "lose", "settle"),
      pick: fc.nat(),
      units,
    }),
  },
  fc.record({ do: fc.constant("jump"), minutes: fc.integer({ min: -70, max: 200 }) }),
  fc.record({ do: fc.constant("topUp"), agent, units: fc.integer({ min: 1, max: 50 }) }),
  fc.record({
    do: fc.constant("edit"),
    per: fc.constantFrom(undefined, "hour", "day"),
    parent: fc.constantFrom("team", "root"),
  }),
);

const STEPS = {
  async ask(model, books, { batch }) {
    const answers = await Promise.all(
      batch.map((it) => books.ask(it.agent, it.units, { request: { requestId: it.requestId } })),
    );
    batch.forEach((it, index) => {
      const { verdict, entry } = model.ask(it.agent, it.units, it.requestId);
      expect(answers[index].refusal?.code ?? answers[index].status).toBe(verdict);
      if (entry) entry.holdId = answers[index].nonce.reserved_hold_id;
    });
  },
  complete: ending("open", (books, { holdId }, units) => [books.close(holdId, completed(units)), { spent: units }]),
  reverse: ending("open", (books, { holdId }) => [
    books.close(holdId, { kind: "not_sent", reason: "r" }),
    { requestId: undefined },
  ]),
  lose: ending("open", (books, { holdId, open }) => [
    books.close(holdId, { kind: "unknown", reason: "r" }),
    { kept: open, state: "unknown" },
  ]),
  settle: ending("unknown", (books, { holdId, kept }, units) => [
    books.ledger.commit(settleHold, { holdId, units: Math.min(units, kept) }),
    { spent: Math.min(units, kept) },
  ]),
  jump(model, _books, { minutes }) {
    model.nowMs += minutes * 60_000;
    setClock(model.nowMs);
  },
  async topUp(model, books, { agent, units }) {
    model.entries.push({ budgets: [agent], atMs: model.nowMs, granted: units });
    await books.ledger.commit(topUp, { agent, units });
  },
  async edit(model, books, { per, parent }) {
    model.agents.a = { ...model.agents.a, per, parent };
    await books.apply(model.agents);
  },
};

function ending(state, act) {
  return async (model, books, { pick, units }) => {
    const candidates = model.entries.filter((entry) => entry.state === state);
    const entry = candidates[pick % candidates.length];
    if (!entry) return;
    const [committed, change] = act(books, entry, units);
    Object.assign(entry, { state: "closed", open: 0, kept: 0 }, change);
    await committed;
  };
}

export function plainModel(newStore) {
  test("every verdict, balance and receipt total agrees", async () => {
    const agrees = async (steps) => {
      const model = new PlainLedger();
      setClock(model.nowMs);
      const books = await testLedger(await newStore(), model.agents);
      for (const next of steps) {
        await STEPS[next.do](model, books, next);
        for (const { name, limit, spent, held } of await allBudgets(books.ledger)) {
          expect([name, limit, spent, held]).toEqual([name, ...Object.values(model.status(name)).map(formatAmount)]);
        }
      }
      const onReceipts = (await books.receipts()).reduce((sum, receipt) => sum + spentBy(receipt), 0);
      expect(onReceipts).toBe(model.total("root", "spent"));
    };
    await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 60 }), agrees), {
      seed: 7,
      numRuns: 25,
    });
  });
}
