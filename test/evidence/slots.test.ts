import { expect, test } from "vitest";
import { merge, nothing, Slots } from "../../src/evidence/audit/slots.js";

test("slots that come in any order sum as a plain list does, and a fold moves the old ones to the start", () => {
  const slots = new Slots();
  const changes = Array.from({ length: 200 }, (_, n) => ({
    startMs: 1 + ((n * 37) % 50),
    change: { spent: n * 2 ** 33, held: 3 - n, granted: n % 7, unheld: n % 2, heldAfter: (n * 91) % 200 },
  }));
  const plainly = (startMs, endMs) =>
    changes
      .filter((it) => startMs <= it.startMs && it.startMs < endMs)
      .reduce((sum, { change }) => merge(sum, change), nothing());
  for (const { startMs, change } of changes) slots.count(startMs, change);
  for (let startMs = 0; startMs < 52; startMs++)
    expect(slots.totalIn({ startMs, endMs: startMs + 3 })).toEqual(plainly(startMs, startMs + 3));

  slots.foldBefore(10);
  slots.foldBefore(20);
  expect(slots.totalIn({ startMs: 0, endMs: 1 })).toEqual(plainly(0, 20));
  expect(slots.totalIn({ startMs: 1, endMs: 30 })).toEqual(plainly(20, 30));
});
