import type { Spend } from "../../src/server/admin/routes/spend.js";
import type { Bar } from "../components/chart.js";

export type Dimension = "agent" | "model";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** Gives each name a colour, dearest first, and each hour or day a bar, whether or not anything was spent in it. */
export function chartOf(spend: Spend, by: Dimension): { bars: Bar[]; legend: Record<string, string> } {
  const rows = spend.items.filter(({ spent }) => Number(spent) !== 0);
  const sums = new Map<string, number>();
  for (const row of rows) sums.set(row[by] ?? "", (sums.get(row[by] ?? "") ?? 0) + Number(row.spent));
  const rankOf = (name: string) => (name === "" ? Number.NEGATIVE_INFINITY : (sums.get(name) ?? 0));
  const series = [...sums.keys()]
    .sort((one, another) => rankOf(another) - rankOf(one))
    .map((name, index) => ({ name, kind: `series-${name ? index : "rest"}`, label: name || "All others" }));

  const bars = periodsOf(spend).map(({ startMs, ...labels }) => {
    const own = rows.filter(({ hour, day = "" }) => Date.parse(hour ?? day) === startMs);
    const parts = series.flatMap(({ name, kind, label }) =>
      own.filter((row) => row[by] === name).map(({ spent }) => ({ kind, label, amount: spent })),
    );
    return { key: String(startMs), ...labels, parts };
  });
  return { bars, legend: Object.fromEntries(series.map(({ kind, label }) => [kind, label])) };
}

/** A day is a bare date, which parses as midnight in UTC whatever zone it was counted in. */
function periodsOf({ items: [first], since = "", timezone }: Spend) {
  const format = (options: Intl.DateTimeFormatOptions) =>
    new Intl.DateTimeFormat("en", { timeZone: first?.hour ? timezone : "UTC", hourCycle: "h23", ...options }).format;
  const dayOf = (ms: number) => Date.parse(new Intl.DateTimeFormat("sv", { timeZone: timezone }).format(ms));
  const [stepMs, fromMs, toMs] = first?.hour
    ? [HOUR_MS, Date.parse(since), Date.now()]
    : [DAY_MS, dayOf(Date.parse(since)), dayOf(Date.now())];
  const shown = first?.hour
    ? ({ hour: "2-digit", minute: "2-digit" } as const)
    : ({ month: "short", day: "numeric" } as const);
  const [tick, title] = [format(shown), format({ weekday: "long", ...shown })];

  const knownMs = Date.parse(first?.hour ?? first?.day ?? "");
  const periods = [];
  for (let startMs = knownMs - Math.ceil((knownMs - fromMs) / stepMs) * stepMs; startMs <= toMs; startMs += stepMs) {
    periods.push({ startMs, tick: tick(startMs), title: title(startMs) });
  }
  return periods;
}
