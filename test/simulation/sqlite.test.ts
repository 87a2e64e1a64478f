import { expect, test } from "vitest";
import { newSqliteStore } from "../support/ledger.js";
import { chosenSeeds, simulate } from "./simulate.js";

const { first, count } = chosenSeeds(60);
/** A test's stores are removed when it ends. */
const SEEDS_PER_TEST = 250;

const starts = Array.from({ length: Math.ceil(count / SEEDS_PER_TEST) }, (_, index) => first + index * SEEDS_PER_TEST);
const ranges = starts.map((start) => [start, Math.min(start + SEEDS_PER_TEST, first + count) - 1]);

/** A simulation that had stopped reaching any of these would pass without meaning anything. */
const MUST_HAPPEN = [
  ...["crash", "pause", "clock set back", "clock set forward", "lost reply", "doubled reply"],
  ...["failed begin", "failed read", "failed commit", "lost answer to a commit", "sweep took an orphan"],
  ...["held", "waiting", "wait_timeout", "budget", "duplicate_request", "stale"].map((it) => `authorize ${it}`),
  ...["delegate done", "approval honoured", "redeem done", "redeem refused", "reconcile done", "settle done"],
  "close unknown as completed",
];

test.each(ranges)(
  "seeds %i to %i agree with the model, overspend nothing, dispatch nothing twice and resume",
  async (from, to) => {
    const seen = new Set();
    for (let seed = from; seed <= to; seed++) {
      for (const what of (await simulate(newSqliteStore, seed)).counts.keys()) seen.add(what);
    }
    if (to - from >= 50) expect(MUST_HAPPEN.filter((what) => !seen.has(what))).toEqual([]);
  },
  600_000,
);

test("a seed replays exactly, down to the ids of its receipts", async () => {
  const run = await simulate(newSqliteStore, first);
  expect((await simulate(newSqliteStore, first + 1)).receiptIds).not.toEqual(run.receiptIds);
  expect(await simulate(newSqliteStore, first)).toEqual(run);
});
