import fc from "fast-check";
import { expect, test } from "vitest";
import { parseDurationMs } from "../../src/core/duration.js";
import { MAX_AMOUNT_UNITS } from "../../src/core/limits.js";
import { formatMoney, parseMoney, unitsOf } from "../../src/core/money.js";

test.each(["USD 2.00", "usd 2", "2.00 USD", "$2", "$ 2.", "US$2", "2usd", " USD\u00a02 ", "$2 USD", "USD 2.0000000"])(
  "%j is two dollars",
  (typed) => expect(parseMoney(typed)).toBe(2_000_000),
);

test.each([
  ["USD 2,00", /ambiguous/],
  ["1,000", /ambiguous/],
  ["USD 1 000", /ambiguous/],
  ["USD 1.000.000", /ambiguous/],
  ["2.00", /no currency/],
  ["EUR 2", /not in USD/],
  ["$2 CAD", /not in USD/],
  ["USD -2", /not an amount/],
  ["USD 1e3", /not an amount/],
  ["", /not an amount/],
  ["USD 0.0000001", /finer than/],
  ["USD 1000000000.000001", /largest amount/],
])("%j gets a message instead of a guess", (typed, message) => expect(() => parseMoney(typed)).toThrow(message));

test("every amount is printed exactly", () => {
  expect([0, 7_200, 1_350_000, -500_000].map(formatMoney)).toEqual(["USD 0.00", "USD 0.0072", "USD 1.35", "USD -0.50"]);
  const roundTrips = (units) => parseMoney(formatMoney(units)) === units;
  fc.assert(fc.property(fc.integer({ min: 0, max: MAX_AMOUNT_UNITS }), roundTrips), { seed: 1 });
});

test("signed money counts cents unless its code says millionths", () => {
  expect(unitsOf({ units: 5, currency: "USD" })).toBe(50_000);
  expect(unitsOf({ units: 5, currency: "USD/6" })).toBe(5);
  for (const money of [
    [5, "EUR"],
    [-1, "USD"],
    [0.5, "USD"],
    [2 ** 60, "USD/6"],
  ]) {
    expect(unitsOf({ units: money[0], currency: money[1] })).toBeUndefined();
  }
});

test("a duration needs its unit", () => {
  expect(["30s", "1.5 h", "7 Days", "0", "250ms"].map(parseDurationMs)).toEqual([
    30_000, 5_400_000, 604_800_000, 0, 250,
  ]);
  for (const typed of ["30", "-1s", "1 month", ""]) expect(() => parseDurationMs(typed)).toThrow(/not a duration/);
});
