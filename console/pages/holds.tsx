import type { HoldStatus } from "../../src/ledger/status.js";
import {
  Action,
  AgentLink,
  Card,
  type Column,
  type ConsolePage,
  Empty,
  Field,
  Id,
  Money,
  PagedTable,
  PageHeader,
  post,
  ReceiptLink,
  Time,
  typedMoney,
  usePaged,
} from "../kit.js";
import { NoteField } from "./budget-actions.js";

export const holdsPage: ConsolePage = {
  name: "holds",
  title: "Holds",
  icon: "clock",
  View: Holds,
  waiting: ({ unknown_holds }) => unknown_holds.count,
};

const COLUMNS: Column<HoldStatus>[] = [
  {
    title: "Call",
    kind: "main",
    cell: ({ id, resource, state }) => (
      <>
        <span class="name">{resource}</span>
        <small>{state === "unknown" ? <ReceiptLink id={id} /> : <Id id={id} />}</small>
      </>
    ),
  },
  { title: "Agent", cell: ({ agent }) => <AgentLink name={agent} /> },
  { title: "Taken", cell: ({ taken_at }) => <Time at={taken_at} /> },
  { title: "Held", kind: "number", cell: ({ amount }) => <Money amount={amount} /> },
];

function Holds() {
  const unknown = usePaged<HoldStatus>("/holds", { state: "unknown" });
  const open = usePaged<HoldStatus>("/holds", { state: "open" });
  return (
    <>
      <PageHeader
        title="Holds"
        lead="A call that lost its reply may still be billed, so its hold stays until you settle it."
      />
      <Card title="Outcome unknown">
        <PagedTable
          paged={unknown}
          columns={[...COLUMNS, { title: "Actions", kind: "actions", cell: (hold) => <Settle hold={hold} /> }]}
          keyOf={({ id }) => id}
          empty={
            <Empty icon="approve" title="Nothing to settle">
              A hold appears here if a connection breaks or a gateway dies in the middle of a call.
            </Empty>
          }
        />
      </Card>
      <Card title="Open">
        <PagedTable
          paged={open}
          columns={COLUMNS}
          keyOf={({ id }) => id}
          empty={
            <Empty icon="clock" title="No call is in flight">
              Each call holds its worst case here until it closes at its real cost.
            </Empty>
          }
        />
      </Card>
    </>
  );
}

export function Settle({
  hold,
  isPrimary,
}: {
  hold: Pick<HoldStatus, "id" | "amount" | "resource">;
  isPrimary?: boolean;
}) {
  return (
    <Action
      label="Settle"
      title="What did this call cost?"
      tone={isPrimary ? "primary" : undefined}
      done="Settled the hold"
      run={({ amount, note }) => post(`/holds/${hold.id}/settle`, { amount: typedMoney(amount), note })}
    >
      <p>
        <Money amount={hold.amount} /> is held for {hold.resource}. What you enter is charged, and the rest is freed.
      </p>
      <Field
        name="amount"
        label="Real cost"
        kind="money"
        hint="The provider's usage page has it. Enter 0 if it was not billed."
      />
      <NoteField />
    </Action>
  );
}
