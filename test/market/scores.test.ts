import fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_BEHAVIOUR, departureOf } from "../../src/market/behaviour.js";
import { ReputationTally } from "../../src/market/reputation.js";
import { tierFor } from "../../src/market/tiers.js";

const NOW = 1_800_000_000;
const KINDS = {
  paid: { decision: { verdict: "allow" }, metadata: { financial: { cost_charged: 5 } } },
  free: { decision: { verdict: "allow" }, metadata: { financial: { cost_charged: 0 } } },
  broke: { decision: { verdict: "deny", guard: "budget" } },
  strayed: { decision: { verdict: "deny", guard: "scope" } },
  guarded: { decision: { verdict: "deny", guard: "paths" }, evidence: [{ verdict: false }] },
  revoked: { metadata: { attribution: { agent: "acme" }, ledger_event: { type: "revoked" } } },
  settled: { metadata: { ledger_event: { type: "settlement", settlement: { settlement_status: "settled" } } } },
  failed: { decision: { verdict: "incomplete" }, metadata: { financial: { settlement_status: "failed" } } },
  childRevoked: { metadata: { attribution: { agent: "acme/run" }, ledger_event: { type: "revoked" } } },
};

/** Each entry is a kind, its age in days, and how many there are. */
function score(...entries) {
  const tally = new ReputationTally("buyer", NOW);
  for (const [kind, days = 0, count = 1] of entries) {
    for (let each = 0; each < count; each++) tally.add({ ...KINDS[kind], timestamp: NOW - days * 86_400 });
  }
  return tally.reputation;
}

test("a score leaves out what it does not know", () => {
  expect(score(["free"], ["broke"], ["childRevoked"])).toEqual(score());
  expect(score().score).toBeUndefined();
  const clean = score(["paid", 0, 10]);
  expect(clean).toMatchObject({ score: 0.75, confidence: 0.5, paid_calls: 10, active_days: 1 });
  expect(clean.factors.map(({ name, value }) => [name, value])).toEqual([
    ["conduct", 1],
    ["settlement", undefined],
    ["standing", 1],
  ]);
  expect(score(["settled", 0, 3], ["failed"]).factors.map(({ value }) => value)).toEqual([undefined, 0.75, 1]);
});

test("a receipt counts half after 30 days", () => {
  expect(score(["paid", 30, 20]).score).toBe(score(["paid", 0, 10]).score);
  expect(score(["paid", 0, 3], ["guarded", 30, 2]).factors[0]).toMatchObject({
    value: 0.75,
    reason: "3 paid calls, 2 denied by scope or a guard",
  });
  expect(score(["paid"], ["revoked", 60]).factors[2].value).toBe(0.75);
});

test("a score is within 0 and 1 whatever the order, and misconduct never lifts it", () => {
  const entry = fc.tuple(fc.constantFrom(...Object.keys(KINDS)), fc.nat(180), fc.integer({ min: 1, max: 20 }));
  const property = fc.property(fc.array(entry), fc.constantFrom("strayed", "revoked"), (entries, misconduct) => {
    const before = score(["paid"], ...entries);
    expect(Math.abs(before.score - 0.5)).toBeLessThanOrEqual(0.5);
    expect(score(...entries.toReversed(), ["paid"]).score).toBeCloseTo(before.score, 2);
    const after = score(["paid"], ...entries, [misconduct]);
    // Each of its parts is rounded to three places.
    expect(after.score).toBeLessThan(before.score + 0.0015);
  });
  fc.assert(property, { seed: 8, examples: [[[["revoked", 0, 1]], "revoked"]] });
});

test("a tier needs every one of its conditions, and an unknown score meets none", () => {
  const tiers = {
    trusted: { ceiling: 50, score: 0.7, days: 2 },
    scored: { ceiling: 5, score: 0 },
    new: { ceiling: 1 },
  };
  expect(tierFor(tiers, score()).name).toBe("new");
  expect(tierFor(tiers, score(["paid", 0, 1000])).name).toBe("scored");
  expect(tierFor(tiers, score(["paid", 0, 10], ["paid", 1, 10])).name).toBe("trusted");
  expect(tierFor({ trusted: tiers.trusted }, score())).toBeUndefined();
});

test("an hour departs only from a known profile, by a real amount, and beyond the agent's own spread", () => {
  const departs = (spent, earlier) =>
    departureOf(
      spent * 1e6,
      earlier.map((it) => it * 1e6),
      DEFAULT_BEHAVIOUR,
    ) !== undefined;
  const steady = Array(8).fill(1);
  expect([departs(3, steady), departs(3.01, steady)]).toEqual([false, true]);
  expect(departs(100, [...steady.slice(1), 0, 0])).toBe(false);
  expect(departs(0.9, Array(8).fill(0.01))).toBe(false);
  expect(departs(20, [1, 1, 1, 1, 1, 9, 9, 9])).toBe(false);
  expect(departs(4, [...steady, 500])).toBe(true);
});
