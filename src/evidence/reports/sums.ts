import { setImmediate as nextTurn } from "node:timers/promises";
import type { Ledger } from "../../ledger/ledger.js";
import { SLOT_MS, slotStart, type Window, windowAt } from "../../ledger/windows.js";
import { type Counts, type Grain, seriesOf, updateRollups } from "./rollups.js";

export interface Dimensions {
  start_ms: number;
  agent: string;
  resource: string;
  session: string;
  policy_hash: string;
}

export interface SumQuery<Column extends keyof Dimensions> {
  /** The config's, in which the rollups are kept. */
  timezone: string;
  columns: Column[];
  period: Window;
  /** The longest rollup that may be used. */
  grain: Grain;
}

export const DAY_MS = 86_400_000;

/** Rollups that one query sums in a few milliseconds. SQLite runs it on the thread that also admits calls. */
const STEP_ROWS = 3000;
const STEP_END = `SELECT start_ms FROM rollups WHERE series = ? AND start_ms > ? AND start_ms < ?
  ORDER BY start_ms LIMIT 1 OFFSET ${STEP_ROWS}`;

/** A period widened to whole quarter hours, the finest that reports tell apart. */
export function inQuarters({ startMs, endMs }: Window): Window {
  return { startMs: slotStart(startMs), endMs: slotStart(endMs + SLOT_MS - 1) };
}

/** It ends well past now, since the store's clock may be ahead of this one. */
export function untilNow(startMs: number): Window {
  return { startMs, endMs: Math.max(startMs, Date.now()) + 2 * DAY_MS };
}

/** Partial sums over every receipt so far. One group can come several times, and the caller adds those up. */
export async function* partialSums<Column extends keyof Dimensions>(
  ledger: Ledger,
  { timezone, columns, period, grain }: SumQuery<Column>,
): AsyncGenerator<(Pick<Dimensions, Column> & Counts)[]> {
  await updateRollups(ledger, timezone);
  const sums = ["spent", "calls", "refused"].map((name) => `SUM(${name}) AS ${name}`);
  const sql = `SELECT ${[...columns, ...sums]} FROM rollups WHERE series = ? AND start_ms >= ? AND start_ms < ?
    GROUP BY ${columns.length > 0 ? columns : "series"}`;

  for (const [partGrain, { startMs, endMs }] of partsOf(period, grain, timezone)) {
    const series = seriesOf(timezone, partGrain);
    for (let fromMs = startMs; fromMs < endMs; await nextTurn()) {
      const [stepEnd] = await ledger.query<{ start_ms: number }>({ sql: STEP_END, params: [series, fromMs, endMs] });
      const toMs = stepEnd?.start_ms ?? endMs;
      yield await ledger.query({ sql, params: [series, fromMs, toMs] });
      fromMs = toMs;
    }
  }
}

/** Whole days where the grain allows them, and quarter hours at either edge. */
function partsOf(period: Window, grain: Grain, timezone: string): [Grain, Window][] {
  if (grain !== "day") return [[grain, period]];
  const startMs = windowAt(period.startMs - 1, "day", timezone).endMs;
  const endMs = windowAt(period.endMs, "day", timezone).startMs;
  if (startMs >= endMs) return [["quarter", period]];
  return [
    ["quarter", { startMs: period.startMs, endMs: startMs }],
    ["day", { startMs, endMs }],
    ["quarter", { startMs: endMs, endMs: period.endMs }],
  ];
}
