import { DateTime } from "luxon";
import { UsageError } from "../../core/errors.js";
import { MAX_HOURLY_REPORT_DAYS } from "../../core/limits.js";
import { CURRENCY, formatAmount } from "../../core/money.js";
import { MODELS_SERVER } from "../../core/resource.js";
import type { Ledger } from "../../ledger/ledger.js";
import { agents } from "../../ledger/rows.js";
import { activeAgent } from "../../ledger/rules/agents.js";
import { isoTime, type Window } from "../../ledger/windows.js";
import { GROUPINGS, type Grouping } from "./groupings.js";
import { addCounts, type Counts, NO_COUNTS } from "./rollups.js";
import { DAY_MS, type Dimensions, inQuarters, partialSums, untilNow } from "./sums.js";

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

interface Group extends Counts {
  labels: string[];
}

export async function spendReport(ledger: Ledger, timezone: string, query: SpendQuery): Promise<SpendReport> {
  const by = groupingsOf(query);
  const isHourly = by.includes("hour");
  const period = periodOf(query, isHourly);
  const family = query.agent === undefined ? undefined : await familyOf(ledger, query.agent);
  const columns = [...new Set([...by.map((grouping) => COLUMN_OF[grouping]), ...(family ? ["agent" as const] : [])])];
  const labelers = by.map((grouping) => labelerOf(grouping, timezone));

  const groups = new Map<string, Group>();
  for await (const sums of partialSums(ledger, { timezone, columns, period, grain: isHourly ? "quarter" : "day" })) {
    for (const sum of sums) {
      if (family && !family.has(sum.agent)) continue;
      addTo(
        groups,
        labelers.map((labelOf) => labelOf(sum)),
        sum,
      );
    }
  }
  const sorted = withTop([...groups.values()], by, query.top)
    .map((group) => ({ ...group, startMs: startOf(by, group.labels) }))
    .sort((a, b) => a.startMs - b.startMs || b.spent - a.spent || (`${a.labels}` < `${b.labels}` ? -1 : 1));
  return {
    timezone,
    currency: CURRENCY,
    since: query.since || isHourly ? isoTime(period.startMs) : undefined,
    until: query.until && isoTime(period.endMs),
    total: totalsOf(sorted.reduce<Counts>(addCounts, NO_COUNTS)),
    rows: sorted.map((group) => ({
      ...Object.fromEntries(by.map((grouping, index) => [grouping, group.labels[index]])),
      ...totalsOf(group),
    })),
  };
}

/** In place, since with thousands of agents this runs for a hundred thousand sums. */
function addTo(groups: Map<string, Group>, labels: string[], { spent, calls, refused }: Counts): void {
  const key = JSON.stringify(labels);
  const group = groups.get(key);
  if (!group) return void groups.set(key, { labels, spent, calls, refused });
  group.spent += spent;
  group.calls += calls;
  group.refused += refused;
}

function withTop(groups: Group[], by: Grouping[], top: number | undefined): Group[] {
  if (top === undefined) return groups;
  const kept = by.map((grouping, index) => {
    if (COLUMN_OF[grouping] === "start_ms") return undefined;
    const totals = new Map<string | undefined, number>();
    for (const { labels, spent } of groups) totals.set(labels[index], (totals.get(labels[index]) ?? 0) + spent);
    return new Map([...totals].sort((a, b) => b[1] - a[1]).slice(0, top));
  });
  const merged = new Map<string, Group>();
  for (const group of groups) {
    addTo(
      merged,
      group.labels.map((label, index) => (kept[index]?.has(label) === false ? "" : label)),
      group,
    );
  }
  return [...merged.values()];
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
  const endMs = until?.getTime() ?? untilNow(startMs).endMs;
  if (!(startMs < endMs)) throw new UsageError("A report's period must start before it ends.");
  if (isHourly && Math.min(endMs, nowMs) - startMs > MAX_HOURLY_REPORT_DAYS * DAY_MS) {
    throw new UsageError(`A report by the hour covers ${MAX_HOURLY_REPORT_DAYS} days at most. Group by day for more.`);
  }
  return inQuarters({ startMs: Math.max(0, startMs), endMs });
}

/** A removed agent still has a history, but a misspelt name must not look like one that spent nothing. */
async function familyOf(ledger: Ledger, name: string): Promise<{ has(agent: string): boolean }> {
  const configured = await ledger.read((view) => {
    if (!view.books.get(agents, name)) activeAgent(view, name);
    return view.books.select(agents, "sponsor IS NULL");
  });
  const below = new Set(configured.filter(({ ancestors }) => ancestors.includes(name)).map(({ id }) => id));
  // A delegated agent's name starts with those of its makers, up to one in the config.
  return { has: (agent) => `${agent}/`.startsWith(`${name}/`) || below.has(agent.split("/", 1).join()) };
}

function labelerOf(grouping: Grouping, zone: string): (sum: Omit<Dimensions, "policy_hash">) => string {
  if (grouping === "agent" || grouping === "session") return (sum) => sum[grouping];
  if (grouping === "model") return ({ resource }) => modelOf(resource);
  const labels = new Map<number, string>();
  return ({ start_ms }) => {
    const label = labels.get(start_ms) ?? timeLabel(DateTime.fromMillis(start_ms, { zone }), grouping);
    labels.set(start_ms, label);
    return label;
  };
}

/** An hour carries its offset, since a clock that goes back shows the same one twice. */
function timeLabel(moment: DateTime, grouping: "day" | "hour"): string {
  const iso = moment.toISO({ suppressMilliseconds: true }) ?? "";
  return grouping === "day" ? iso.slice(0, 10) : `${iso.slice(0, 13)}:00${iso.slice(19)}`;
}

function startOf(by: Grouping[], labels: string[]): number {
  const label = labels[by.findIndex((grouping) => COLUMN_OF[grouping] === "start_ms")];
  return label === undefined ? 0 : Date.parse(label);
}

function totalsOf({ spent, calls, refused }: Counts): SpendTotals {
  return { spent: formatAmount(spent), calls, refused };
}
