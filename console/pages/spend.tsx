import { useMemo } from "preact/hooks";
import { CONSOLE_REFRESH_MS, MAX_ADMIN_PAGE_SIZE } from "../../src/core/limits.js";
import { printable } from "../../src/core/text.js";
import type { Forecast } from "../../src/evidence/reports/forecast.js";
import type { Spend } from "../../src/server/admin/routes/spend.js";
import { Chart } from "../components/chart.js";
import { Legend } from "../components/meter.js";
import {
  AgentLink,
  Badge,
  Card,
  type Column,
  type ConsolePage,
  countOf,
  Empty,
  Loaded,
  PagedTable,
  PageHeader,
  type Place,
  Rounded,
  Segments,
  setQuery,
  Time,
  useLive,
  usePaged,
} from "../kit.js";
import { chartOf, type Dimension } from "./spend-series.js";

export const spendPage: ConsolePage = { name: "spend", title: "Spend", icon: "chart", View: SpendPage };

export const REPORT_REFRESH_MS = 5 * CONSOLE_REFRESH_MS;
/** More colours than this are hard to tell apart. With the rest, 30 days of them fit on one page. */
const SERIES = 5;
const ROWS = 10;
const SOON_MS = 2 * 86_400_000;

const RANGES = { "1": "24 hours", "7": "7 days", "30": "30 days" };
const DIMENSIONS = { agent: "By agent", model: "By model" };

function choicesOf({ range = "7", by }: Place["query"]): { range: string; days?: string; by: Dimension } {
  const known = Object.hasOwn(RANGES, range) ? range : "7";
  return { range: known, days: known === "1" ? undefined : known, by: by === "model" ? "model" : "agent" };
}

function SpendPage({ query }: Place) {
  return (
    <>
      <PageHeader
        title="Spend"
        lead="What calls really cost, with overruns and corrections. Open holds are left out."
      />
      <SpendOverTime query={query} />
      <div class="columns even">
        <Dearest query={query} />
        <Forecasts />
      </div>
    </>
  );
}

export function SpendOverTime({ agent, query }: { agent?: string; query: Place["query"] }) {
  const { range, days, by } = choicesOf(query);
  const asked = { by: `${days ? "day" : "hour"},${by}`, days, agent, top: SERIES, limit: MAX_ADMIN_PAGE_SIZE };
  const live = useLive<Spend>("/spend", asked, REPORT_REFRESH_MS);
  const controls = (
    <div class="actions">
      <Segments label="Group" value={by} options={DIMENSIONS} onChange={(by) => setQuery({ by })} />
      <Segments label="Period" value={range} options={RANGES} onChange={(range) => setQuery({ range })} />
    </div>
  );
  return (
    <Card title="Spend over time" aside={controls}>
      <Loaded live={live}>{(spend) => <Plot spend={spend} />}</Loaded>
    </Card>
  );
}

function Plot({ spend }: { spend: Spend }) {
  const { totals, timezone, items } = spend;
  if (items.every(({ spent }) => Number(spent) === 0)) {
    return (
      <Empty icon="chart" title="Nothing was spent in this period">
        Point an agent at <code>{new URL("v1", location.href).href}</code> with its key, and its spend appears here.
      </Empty>
    );
  }
  // Read from the answer, which for a moment can be that of the choice before.
  const { bars, legend } = chartOf(spend, items[0]?.model === undefined ? "agent" : "model");
  return (
    <>
      <div>
        <p class="figure">
          <Rounded amount={totals.spent} />
        </p>
        <small>
          {countOf(totals.calls, "call")}, {totals.refused.toLocaleString("en")} refused · times in {timezone}
        </small>
      </div>
      <Chart bars={bars} label="Spend over time" />
      <Legend of={legend} />
    </>
  );
}

function Dearest({ query }: Pick<Place, "query">) {
  const { days, by } = choicesOf(query);
  const since = useMemo(() => (days ? undefined : new Date(Date.now() - 86_400_000).toISOString()), [days]);
  const paged = usePaged<Spend["items"][number]>(
    "/spend",
    { by, days, since, limit: ROWS },
    { refreshMs: REPORT_REFRESH_MS },
  );
  const columns: Column<Spend["items"][number]>[] = [
    {
      title: "Name",
      kind: "main",
      cell: ({ agent, model }) => (agent ? <AgentLink name={agent} /> : printable(model ?? "")),
    },
    { title: "Calls", kind: "number", cell: ({ calls }) => calls.toLocaleString("en") },
    { title: "Refused", kind: "number", cell: ({ refused }) => refused.toLocaleString("en") },
    { title: "Spent", kind: "number", cell: ({ spent }) => <Rounded amount={spent} /> },
  ];
  const empty = <p class="muted">There were no calls in this period.</p>;
  return (
    <Card title={DIMENSIONS[by]}>
      <PagedTable paged={paged} columns={columns} keyOf={({ agent, model }) => `${agent} ${model}`} empty={empty} />
    </Card>
  );
}

export function useForecasts(agent?: string) {
  return usePaged<Forecast>("/forecasts", { agent, limit: ROWS }, { refreshMs: REPORT_REFRESH_MS });
}

function Forecasts() {
  const columns: Column<Forecast>[] = [
    { title: "Budget", kind: "main", cell: ({ name }) => <AgentLink name={name} /> },
    { title: "A day", kind: "number", cell: ({ per_day }) => <Rounded amount={per_day} /> },
    { title: "Runs out", kind: "number", cell: (forecast) => <RunsOut forecast={forecast} isFlagged /> },
  ];
  return (
    <Card title="At the recent pace">
      <PagedTable paged={useForecasts()} columns={columns} keyOf={({ name }) => name} empty={null} />
    </Card>
  );
}

export function RunsOut({ forecast: { runs_out_at }, isFlagged }: { forecast: Forecast; isFlagged?: boolean }) {
  if (runs_out_at === undefined) return <span class="muted">Not at this pace</span>;
  const leftMs = Date.parse(runs_out_at) - Date.now();
  const when = leftMs <= 0 ? "Used up" : <Time at={runs_out_at} />;
  return isFlagged ? <Badge tone={leftMs < SOON_MS ? "bad" : "warn"}>{when}</Badge> : when;
}
