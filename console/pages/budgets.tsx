import { useState } from "preact/hooks";
import type { BudgetLine } from "../../src/server/admin/routes/budgets.js";
import type { Spend } from "../../src/server/admin/routes/spend.js";
import { Legend, Meter } from "../components/meter.js";
import {
  Card,
  type Column,
  type ConsolePage,
  countOf,
  Empty,
  Icon,
  linkTo,
  PagedTable,
  PageHeader,
  type Place,
  Rounded,
  Search,
  Stat,
  Stats,
  setQuery,
  useLive,
  usePaged,
} from "../kit.js";
import { useOverview } from "../overview.js";
import { AgentPage } from "./agent.js";
import { Freeze, TopUp } from "./budget-actions.js";
import { BUDGET_LEGEND, BudgetState, Terms } from "./budget-parts.js";
import { REPORT_REFRESH_MS } from "./spend.js";

export const budgetsPage: ConsolePage = {
  name: "budgets",
  title: "Budgets",
  icon: "tree",
  View: ({ id, query }: Place) => (id ? <AgentPage name={id} query={query} /> : <Budgets search={query.search} />),
};

/** A larger family starts folded, so that it does not push the others off the page. */
const FOLD_OVER = 20;

function Budgets({ search = "" }: { search?: string }) {
  const [toggled, setToggled] = useState<string[]>([]);
  const query = { search: search.trim(), fold_over: FOLD_OVER, toggled: toggled.join() };
  const paged = usePaged<BudgetLine>("/budgets", query, { view: search });
  const overview = useOverview();
  const toggle = (name: string) =>
    setToggled(toggled.includes(name) ? toggled.filter((other) => other !== name) : [...toggled, name]);

  const columns: Column<BudgetLine>[] = [
    { title: "Agent", kind: "main", cell: (line) => <Branch line={line} toggle={query.search ? undefined : toggle} /> },
    { title: "Use", kind: "bar", cell: ({ spent, held, limit }) => <Meter spent={spent} held={held} of={limit} /> },
    { title: "Spent", kind: "number", cell: ({ spent }) => <Rounded amount={spent} /> },
    { title: "Held", kind: "number", cell: ({ held }) => <Rounded amount={held} /> },
    { title: "Free", kind: "number", cell: ({ available }) => <Rounded amount={available} /> },
    { title: "Actions", kind: "shortcut", cell: (line) => <TopUp budget={line} /> },
  ];
  const empty = (
    <Empty icon="search" title="No agent has that name">
      Try a part of it. Agents are named under <code>agents</code> in chio.yaml, and their children like parent/child.
    </Empty>
  );
  return (
    <>
      <PageHeader title="Budgets" lead="A call is held against its agent and every budget above it.">
        {overview && !overview.is_frozen && <Freeze />}
      </PageHeader>
      <Glance />
      <Card>
        <div class="toolbar">
          <Search label="Find an agent" value={search} onChange={(search) => setQuery({ search })} />
          <Legend of={BUDGET_LEGEND} />
        </div>
        <PagedTable paged={paged} columns={columns} keyOf={({ name }) => name} empty={empty} />
      </Card>
    </>
  );
}

/** With no `toggle`, the list is flat, and so each name is given in full. */
function Branch({ line, toggle }: { line: BudgetLine; toggle?(name: string): void }) {
  const { name, parent, depth, children, is_folded } = line;
  const shortName = toggle && name.startsWith(`${parent}/`) ? name.slice(`${parent}/`.length) : name;
  return (
    <div class={toggle ? "branch" : undefined} style={{ "--depth": depth }}>
      {toggle && children > 0 && (
        <button
          type="button"
          class="quiet fold"
          aria-label={`Children of ${name}`}
          aria-expanded={!is_folded}
          onClick={() => toggle(name)}
        >
          <Icon name="chevron" />
        </button>
      )}
      <a class="name" href={linkTo("budgets", name)} title={name}>
        {shortName}
      </a>{" "}
      <BudgetState budget={line} />
      <small>
        <Terms budget={line} />
        {is_folded && children > 0 && ` · ${countOf(children, "agent")} folded`}
      </small>
    </div>
  );
}

function Glance() {
  const overview = useOverview();
  const total = useLive<Spend>("/spend", { by: "hour" }, REPORT_REFRESH_MS).data?.totals;
  const { open_holds: open, unknown_holds: unknown, pending_approvals: approvals } = overview ?? {};
  const link = (page: string, text: string) => <a href={linkTo(page)}>{text}</a>;
  return (
    <Stats>
      <Stat
        label="Spent in 24 hours"
        hint={total && link("spend", `${countOf(total.calls, "call")}, ${total.refused} refused`)}
      >
        {total && <Rounded amount={total.spent} />}
      </Stat>
      <Stat label="Held in flight" hint={open && countOf(open.count, "open call")}>
        {open && <Rounded amount={open.amount} />}
      </Stat>
      <Stat
        label="Unknown holds"
        hint={
          unknown?.count ? link("holds", `Settle ${countOf(unknown.count, "hold")}`) : unknown && "Nothing to settle"
        }
      >
        {unknown && <Rounded amount={unknown.amount} />}
      </Stat>
      <Stat
        label="Awaiting approval"
        hint={approvals ? link("approvals", `Review ${countOf(approvals, "call")}`) : overview && "Nothing to decide"}
      >
        {approvals}
      </Stat>
    </Stats>
  );
}
