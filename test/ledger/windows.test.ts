import fc from "fast-check";
import { DateTime } from "luxon";
import { expect, test } from "vitest";
import { offsetAt, offsetTable, useOffsetTable } from "../../src/ledger/time-zone.js";
import { DAY_MS, localIsoTime, PERIODS, windowAt } from "../../src/ledger/windows.js";

const NOW_MS = Date.UTC(2027, 0, 1);
const ZONES = ["UTC", ...Intl.supportedValuesOf("timeZone")];
/** Clocks that change at midnight, by half an hour, by two hours, for Ramadan, or from an offset of 45 minutes. */
const ODD_ZONES = [
  ...["America/Havana", "America/Santiago", "Atlantic/Azores", "Asia/Beirut", "Africa/Cairo", "America/Nuuk"],
  ...["Australia/Lord_Howe", "Antarctica/Troll", "Africa/Casablanca", "Pacific/Chatham", "America/St_Johns"],
];

function luxonWindow(atMs, per, zone) {
  const moment = DateTime.fromMillis(atMs, { zone });
  const firstOf = (time) => Math.min(...time.startOf(per).getPossibleOffsets().map(Number));
  if (per !== "hour") return { startMs: firstOf(moment), endMs: firstOf(moment.set({ hour: 12 }).plus({ [per]: 1 })) };
  const startMs = atMs - ((moment.minute * 60 + moment.second) * 1000 + moment.millisecond);
  return { startMs, endMs: startMs + 3_600_000 };
}

function expectAgreement(atMs, per, zone) {
  expect([zone, per, atMs, windowAt(atMs, per, zone)]).toEqual([zone, per, atMs, luxonWindow(atMs, per, zone)]);
  const written = DateTime.fromMillis(atMs, { zone }).toISO();
  expect(localIsoTime(atMs, zone)).toBe(written.replace(/\.\d+/, ""));
}

test("windows and local times are Luxon's, in any zone", () => {
  const moment = fc.integer({ min: Date.UTC(2020, 0), max: Date.UTC(2050, 0) });
  const agrees = fc.property(moment, fc.constantFrom(...PERIODS), fc.constantFrom(...ZONES), expectAgreement);
  fc.assert(agrees, { seed: 1, numRuns: 500 });
});

test.each(ODD_ZONES)("they are Luxon's around each change of the clocks in %s, with a table as without", (zone) => {
  const table = offsetTable(zone, NOW_MS);
  const edges = [...table.changes.map(([fromMs]) => fromMs), table.untilMs];
  expect(edges.length).toBeGreaterThan(3);
  const moments = edges.flatMap((ms) => [-DAY_MS, -3_600_000, -1, 0, 3_600_000, DAY_MS].map((by) => ms + by));
  for (const atMs of moments) for (const per of PERIODS) expectAgreement(atMs, per, zone);

  useOffsetTable(JSON.parse(JSON.stringify(table)));
  for (const atMs of moments) expect(offsetAt(atMs, zone)).toBe(DateTime.fromMillis(atMs, { zone }).offset * 60_000);
});
