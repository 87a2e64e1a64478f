import { printable } from "../../src/core/text.js";
import type { ListedHold } from "../../src/server/admin/routes/holds.js";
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

const COLUMNS: Column<ListedHold>[] = [
  {
    title: "Call",
    kind: "main",
    cell: ({ id, resource, state }) => (
      <>
        <span class="name">{printable(resource)}</span>
        <small>{state === "unknown" ? <ReceiptLink id={id} /> : <Id id={id} />}</small>
      </>
    ),
  },
  { title: "Agent", cell: ({ agent }) => <AgentLink name={agent} /> },
  { title: "Taken", cell: ({ taken_at }) => <Time at={taken_at} /> },
  { title: "Held", kind: "number", cell: ({ amount }) => <Money amount={amount} /> },
  // An open hold can be stuck too, if the tool that it was reserved for never reports.
  { title: "Actions", kind: "actions", cell: (hold) => hold.can_settle && <Settle hold={hold} /> },
];

function Holds() {
  const unknown = usePaged<ListedHold>("/holds", { state: "unknown" });
  const open = usePaged<ListedHold>("/holds", { state: "open" });
  return (
    <>
      <PageHeader
        title="Holds"
        lead="A call that lost its reply may still be billed, so its hold stays until you settle it."
      />
      <Card title="Outcome unknown">
        <PagedTable
          paged={unknown}
          columns={COLUMNS}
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
  hold: Pick<ListedHold, "id" | "amount" | "resource">;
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
        <Money amount={hold.amount} /> is held for {printable(hold.resource)}. What you enter is charged, and the rest
        is freed.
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
