const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;

/** Every time zone's offset is a multiple of this, so no slot straddles the edge of a window. */
export const SLOT_MS = 15 * MINUTE_MS;

/** A zone's offsets over a period, oldest first, each with the moment from which it holds. */
export interface OffsetTable {
  zone: string;
  /** The version of the zones' rules that it was made from. */
  rules?: string;
  changes: [fromMs: number, offsetMs: number][];
  untilMs: number;
}

const TABLE_DAYS_EACH_WAY = 400;
const TABLE_DAYS_FRESH = 30;
const tables = new Map<string, OffsetTable>();
const formats = new Map<string, Intl.DateTimeFormat>();

/** How far a zone's clocks are ahead of UTC at a moment. */
export function offsetAt(atMs: number, zone: string): number {
  if (zone === "UTC") return 0;
  const table = tables.get(zone);
  const known = table && atMs < table.untilMs ? table.changes.findLast(([fromMs]) => fromMs <= atMs) : undefined;
  return known ? known[1] : offsetByRules(atMs, zone);
}

/** The first moment at which a zone's clocks show a time or a later one, since they can skip it or show it twice. */
export function firstMomentAt(clockMs: number, zone: string): number {
  const candidates = [-DAY_MS, DAY_MS].map((apartMs) => clockMs - offsetAt(clockMs + apartMs, zone));
  return Math.min(...candidates.filter((atMs) => atMs + offsetAt(atMs, zone) >= clockMs));
}

/** Setting up `Intl` takes a third of a command's time. A table that one process makes spares the next ones that. */
export function offsetTable(zone: string, nowMs = Date.now()): OffsetTable {
  const known = tables.get(zone);
  if (known && Math.abs(known.untilMs - nowMs - TABLE_DAYS_EACH_WAY * DAY_MS) < TABLE_DAYS_FRESH * DAY_MS) return known;
  const startMs = (Math.floor(nowMs / DAY_MS) - TABLE_DAYS_EACH_WAY) * DAY_MS;
  const untilMs = startMs + 2 * TABLE_DAYS_EACH_WAY * DAY_MS;
  const table: OffsetTable = { zone, rules: process.versions.tz, changes: [], untilMs };
  for (let atMs = startMs; atMs < untilMs; ) {
    const offsetMs = offsetAt(atMs, zone);
    if (offsetMs !== table.changes.at(-1)?.[1]) table.changes.push([atMs, offsetMs]);
    atMs += offsetAt(atMs + DAY_MS, zone) === offsetMs ? DAY_MS : SLOT_MS;
  }
  return table;
}

/** A table from another version of the rules is passed over. */
export function useOffsetTable(table: OffsetTable): void {
  if (table.rules === process.versions.tz) tables.set(table.zone, table);
}

export function hasOffsetTable(zone: string): boolean {
  return tables.has(zone);
}

function offsetByRules(atMs: number, timeZone: string): number {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  formats.set(timeZone, format);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(atMs)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE_MS;
}
