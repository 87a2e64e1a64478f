import { UsageError } from "../../core/errors.js";
import { MAX_HOURLY_REPORT_DAYS } from "../../core/limits.js";
import { CURRENCY, formatAmount } from "../../core/money.js";
import { MODELS_SERVER } from "../../core/resource.js";
import type { Ledger } from "../../ledger/ledger.js";
import { agents } from "../../ledger/rows.js";
import { activeAgent, descendantsOf } from "../../ledger/rules/agents.js";
import {
  ALL_TIME,
  DAY_MS,
  isoTime,
  localIsoTime,
  SLOT_MS,
  slotStart,
  type Window,
  windowAt,
} from "../../ledger/windows.js";
import { GROUPINGS, type Grouping } from "./groupings.js";
import { Rollups } from "./rollups.js";
import { addCounts, type Counts, type Labels, NO_COUNTS } from "./sheet.js";

export interface SpendQuery {
  /** The default is by agent. */
  by?: Grouping | readonly Grouping[];
  since?: Date;
  /** The first moment that is left out. */
  until?: Date;
  /** Only this agent and its descendants. */
  agent?: string;
  /** Keeps this many of the dearest agents, models or sessions, and sums the rest under an empty name. */
  top?: number;
}

export interface SpendTotals {
  /** An exact decimal. It includes overruns, corrections and settled holds, each counted with its call. */
  spent: string;
  /** Calls that were, or may have been, dispatched. */
  calls: number;
  refused: number;
}

export type SpendRow = Partial<Record<Grouping, string>> & SpendTotals;

export interface SpendReport {
  timezone: string;
  currency: string;
  /** The period that was asked for, widened to whole quarter hours. */
  since?: string;
  until?: string;
  total: SpendTotals;
  /** Oldest first, then dearest first. */
  rows: SpendRow[];
}

const COLUMN_OF = { agent: "agent", model: "resource", session: "session", day: "start_ms", hour: "start_ms" } as const;

export async function spendReport(ledger: Ledger, timezone: string, query: SpendQuery): Promise<SpendReport> {
  const by = groupingsOf(query);
  const isHourly = by.includes("hour");
  const period = periodOf(query, isHourly);
  const rollups = new Rollups(ledger);
  const filter = query.agent === undefined ? {} : { agent: await familyFilter(ledger, query.agent) };
  const labels: Labels = { ...filter };
  for (const grouping of by) {
    if (grouping === "day" || grouping === "hour") labels.start_ms = timeLabeler(grouping, timezone);
    else if (query.top !== undefined) {
      const column = COLUMN_OF[grouping];
      const totals = await rollups.sums({ by: [column], period, labels: filter });
      const dearest = totals.sort((a, b) => b.spent - a.spent || (a[column] < b[column] ? -1 : 1)).slice(0, query.top);
      labels[column] = keeping(new Set(dearest.map((total) => total[column])), labels[column]);
    }
  }

  const sums = await rollups.sums({ by: by.map((grouping) => COLUMN_OF[grouping]), period, labels });
  const sorted = sums
    .map((sum) => groupOf(by, sum))
    .sort((a, b) => a.startMs - b.startMs || b.spent - a.spent || (a.name < b.name ? -1 : 1));
  return {
    timezone,
    currency: CURRENCY,
    since: query.since || isHourly ? isoTime(period.startMs) : undefined,
    until: query.until && isoTime(period.endMs),
    total: totalsOf(sums.reduce<Counts>(addCounts, NO_COUNTS)),
    rows: sorted.map(({ row }) => row),
  };
}

/** Sums whatever passes the filter and is not among `names` under an empty name. */
function keeping(names: Set<string>, filter: Labels["agent"] = (name) => name): Labels["agent"] {
  return (name) => (filter(name) === undefined ? undefined : names.has(name) ? name : "");
}

/** A row, with what it is sorted by. */
function groupOf(by: Grouping[], sum: Counts & Record<(typeof COLUMN_OF)[Grouping], string | number>) {
  const labels: Partial<SpendRow> = {};
  for (const grouping of by) {
    const label = String(sum[COLUMN_OF[grouping]]);
    labels[grouping] = grouping === "model" ? modelOf(label) : label;
  }
  const time = labels.day ?? labels.hour;
  const name = Object.values(labels).join();
  return { startMs: time ? Date.parse(time) : 0, spent: sum.spent, name, row: Object.assign(labels, totalsOf(sum)) };
}

/** A model by the name that was called, and anything else by its whole resource. */
function modelOf(resource: string): string {
  const prefix = `/${MODELS_SERVER}/`;
  return resource.startsWith(prefix) ? resource.slice(prefix.length) : resource;
}

function groupingsOf({ by = "agent" }: SpendQuery): Grouping[] {
  const groupings = [...new Set([by].flat())];
  const unknown = groupings.find((grouping) => !GROUPINGS.includes(grouping));
  if (unknown !== undefined) throw new UsageError(`Cannot group by "${unknown}". Use any of: ${GROUPINGS.join(", ")}.`);
  if (groupings.includes("day") && groupings.includes("hour"))
    throw new UsageError("Group by day or by hour, not both.");
  return groupings;
}

function periodOf({ since, until }: SpendQuery, isHourly: boolean): Window {
  const nowMs = Date.now();
  const startMs = since?.getTime() ?? (isHourly ? (until?.getTime() ?? nowMs) - DAY_MS : 0);
  const endMs = until?.getTime() ?? ALL_TIME.endMs;
  if (!(startMs < endMs)) throw new UsageError("A report's period must start before it ends.");
  if (isHourly && Math.min(endMs, nowMs) - startMs > MAX_HOURLY_REPORT_DAYS * DAY_MS) {
    throw new UsageError(`A report by the hour covers ${MAX_HOURLY_REPORT_DAYS} days at most. Group by day for more.`);
  }
  // Reports tell nothing finer apart than quarter hours.
  return { startMs: slotStart(Math.max(0, startMs)), endMs: until ? slotStart(endMs + SLOT_MS - 1) : endMs };
}

/** A removed agent still has a history, but a misspelt name must not look like one that spent nothing. */
async function familyFilter(ledger: Ledger, name: string): Promise<Labels["agent"]> {
  const below = await ledger.read((view) =>
    descendantsOf(view, view.books.get(agents, name) ?? activeAgent(view, name)),
  );
  const family = new Set([name, ...below.map(({ id }) => id)]);
  return (agent) => (family.has(agent) ? agent : undefined);
}

function timeLabeler(grouping: "day" | "hour", zone: string): Labels["start_ms"] {
  const labels = new Map<number, string>();
  return (quarterMs) => {
    const atMs = grouping === "day" ? windowAt(quarterMs, "day", zone).startMs : quarterMs;
    const label = labels.get(atMs) ?? timeLabel(localIsoTime(atMs, zone), grouping);
    labels.set(atMs, label);
    return label;
  };
}

/** An hour carries its offset, since a clock that goes back shows the same one twice. */
function timeLabel(iso: string, grouping: "day" | "hour"): string {
  return grouping === "day" ? iso.slice(0, 10) : `${iso.slice(0, 13)}:00${iso.slice(19)}`;
}

function totalsOf({ spent, calls, refused }: Counts): SpendTotals {
  return { spent: formatAmount(spent), calls, refused };
}
