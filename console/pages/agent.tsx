import type { ReceiptView } from "../../src/server/admin/receipt-view.js";
import type { Budget } from "../../src/server/admin/routes/budgets.js";
import type { Page } from "../../src/server/admin/schemas.js";
import { Legend, Meter } from "../components/meter.js";
import {
  AgentLink,
  Card,
  countOf,
  Empty,
  Loaded,
  linkTo,
  Money,
  Notice,
  PageHeader,
  type Place,
  Rounded,
  Stat,
  Stats,
  Table,
  useLive,
} from "../kit.js";
import { Freeze, NewKey, Revoke, TopUp, Unfreeze } from "./budget-actions.js";
import { BUDGET_LEGEND, BudgetState, Terms } from "./budget-parts.js";
import { RECEIPT_COLUMNS } from "./receipts.js";
import { RunsOut, SpendOverTime, useForecasts } from "./spend.js";

const LATEST_RECEIPTS = 8;

export function AgentPage({ name, query }: { name: string; query: Place["query"] }) {
  const live = useLive<Budget>("/budget", { agent: name });
  const budget = live.data;
  return (
    <>
      <PageHeader
        title={name}
        lead={budget && <Summary budget={budget} />}
        back={{ href: linkTo("budgets"), label: "Budgets" }}
      >
        {budget && (
          <>
            <Revoke agent={name} />
            {budget.is_frozen ? <Unfreeze agent={name} /> : <Freeze agent={name} />}
            <NewKey budget={budget} />
            <TopUp budget={budget} isPrimary />
          </>
        )}
      </PageHeader>
      <Loaded live={live}>
        {(budget) => (
          <>
            <Figures budget={budget} />
            <SpendOverTime agent={name} query={{ by: "model", ...query }} />
            <LatestReceipts agent={name} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Summary({ budget }: { budget: Budget }) {
  return (
    <>
      <BudgetState budget={budget} /> <Terms budget={budget} />
      {budget.parent && (
        <>
          {" · within "}
          <AgentLink name={budget.parent} />
        </>
      )}
    </>
  );
}

function Figures({ budget }: { budget: Budget }) {
  const { name, limit, spent, held, available, spendable, calls, max_calls, state, is_frozen } = budget;
  const forecast = useForecasts(name).data?.items.find((forecast) => forecast.name === name);
  return (
    <>
      {state === "frozen" && !is_frozen && <Notice>A freeze above this agent applies to it too.</Notice>}
      {spendable !== available && (
        <Notice tone="warn">
          Only <Money amount={spendable} /> can be spent now, because a budget or an allocation above it has less left.
        </Notice>
      )}
      <Stats>
        <Stat label="Spent" hint={countOf(calls, "call") + (max_calls === undefined ? "" : ` of ${max_calls}`)}>
          <Money amount={spent} />
        </Stat>
        <Stat label="Held" hint="Open or unknown">
          <Money amount={held} />
        </Stat>
        <Stat
          label="Free"
          hint={
            <>
              of <Money amount={limit} />
            </>
          }
        >
          <Money amount={available} />
        </Stat>
        {forecast && (
          <Stat
            label="Runs out"
            hint={
              <>
                at <Rounded amount={forecast.per_day} /> a day
              </>
            }
          >
            <RunsOut forecast={forecast} />
          </Stat>
        )}
      </Stats>
      <Card title="This budget" aside={<Legend of={BUDGET_LEGEND} />}>
        <Meter spent={spent} held={held} of={limit} />
      </Card>
    </>
  );
}

function LatestReceipts({ agent }: { agent: string }) {
  const live = useLive<Page<ReceiptView>>("/receipts", { agent, limit: LATEST_RECEIPTS });
  const columns = RECEIPT_COLUMNS.filter(({ title }) => title !== "Agent");
  return (
    <Card
      title="Its own latest receipts"
      aside={<a href={linkTo("receipts", undefined, { search: agent })}>See all</a>}
    >
      <Loaded live={live}>
        {({ items }) =>
          items.length > 0 ? (
            <Table columns={columns} rows={items} keyOf={({ id }) => id} />
          ) : (
            <Empty icon="receipt" title="No receipts of its own">
              Make it a key, and use that with the base URL <code>{new URL("v1", location.href).href}</code>.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
