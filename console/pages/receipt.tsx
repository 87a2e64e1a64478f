import { formatAmount } from "../../src/core/money.js";
import { BOUNDARIES } from "../../src/receipts/boundary.js";
import type { ReceiptDetail } from "../../src/server/admin/routes/receipts.js";
import { Meter } from "../components/meter.js";
import {
  Action,
  AgentLink,
  Card,
  Facts,
  Field,
  Id,
  Json,
  Loaded,
  linkTo,
  Money,
  Notice,
  PageHeader,
  post,
  ReceiptLink,
  Time,
  typedMoney,
  useLive,
} from "../kit.js";
import { NoteField } from "./budget-actions.js";
import { Settle } from "./holds.js";
import { Checks } from "./receipt-checks.js";
import { capitalized, OutcomeBadge, reasonOf, subjectOf } from "./receipt-parts.js";

interface Shown {
  detail: ReceiptDetail;
}

export function ReceiptPage({ id }: { id: string }) {
  const live = useLive<ReceiptDetail>(`/receipts/${encodeURIComponent(id)}`);
  const detail = live.data;
  return (
    <>
      <PageHeader
        title={detail ? subjectOf(detail) : "Receipt"}
        lead={
          detail && (
            <>
              <OutcomeBadge outcome={detail.outcome} /> {reasonOf(detail)}
            </>
          )
        }
        back={{ href: linkTo("receipts"), label: "Receipts" }}
      >
        {detail && <Adjust detail={detail} />}
      </PageHeader>
      <Loaded live={live}>
        {(detail) => (
          <div class="columns">
            <div>
              {detail.receipt.decision && <HoldAndCharge detail={detail} />}
              <Details detail={detail} />
              <Sources detail={detail} />
            </div>
            <div>
              <Checks detail={detail} />
            </div>
          </div>
        )}
      </Loaded>
    </>
  );
}

function Adjust({ detail: { id, receipt, held, hold_state, charged, charged_now, resource } }: Shown) {
  const { budget_authority: authority, ledger_event: event } = receipt.metadata ?? {};
  if (event?.type === "top_up" && Number(event.granted_units) > 0) return <LowerTopUp id={id} />;
  if (!authority || !held || hold_state === "open") return null;
  if (hold_state === "unknown") return <Settle hold={{ id: authority.hold_id, amount: held, resource }} isPrimary />;
  if (authority.terminal?.disposition !== "reconciled" && charged_now === undefined) return null;
  return (
    <Action
      label="Correct the charge"
      title="What should this call have cost?"
      done="Corrected the charge"
      run={({ amount, note }) => post(`/receipts/${id}/correct`, { amount: typedMoney(amount), note })}
    >
      <p>
        It counts as <Money amount={charged_now ?? charged} /> now. The receipt stays as it was signed, and a second
        record gives the difference.
      </p>
      <Field name="amount" label="Right cost" kind="money" />
      <NoteField />
    </Action>
  );
}

function LowerTopUp({ id }: { id: string }) {
  return (
    <Action
      label="Lower the top-up"
      title="What should this top-up have been?"
      done="Lowered the top-up"
      run={({ amount, note }) => post(`/receipts/${id}/correct`, { amount: typedMoney(amount), note })}
    >
      <p>The difference comes off the limit, in a second signed record. What has been spent stays spent.</p>
      <Field name="amount" label="Right amount" kind="money" />
      <NoteField />
    </Action>
  );
}

function HoldAndCharge({ detail: { held, attempted, charged, charged_now, hold_state, receipt } }: Shown) {
  const terminal = receipt.metadata?.budget_authority?.terminal;
  const released = terminal && formatAmount(terminal.exposure_units - terminal.realized_spend_units);
  const money = (amount: string | undefined) => amount && <Money amount={amount} />;
  return (
    <Card title="Hold against charge">
      <div class="figures">
        <Facts
          of={{
            "Worst case": held ? undefined : money(attempted),
            Held: money(held ?? "0.00"),
            Charged: money(charged),
            Released: money(released),
            "Still held": hold_state && money(held),
          }}
        />
      </div>
      {held ? (
        <Meter spent={charged} held={hold_state && held} of={held} />
      ) : (
        <p class="muted">No hold was taken, and nothing was dispatched.</p>
      )}
      {hold_state === "unknown" && (
        <Notice tone="warn">This call may have been billed, so its hold stays until it is settled.</Notice>
      )}
      {charged_now !== undefined && (
        <Notice>
          After a later signed record, this call counts as <Money amount={charged_now} />.
        </Notice>
      )}
    </Card>
  );
}

function Details({ detail: { id, agent, receipt, charged } }: Shown) {
  const { word, meaning } = BOUNDARIES[receipt.boundary_class];
  const { financial, budget_authority, receipt_context, ledger_event, confinement, budgets } = receipt.metadata ?? {};
  const guarantee = (budget_authority ?? ledger_event)?.guarantee_level;
  const code = (text: string | undefined) => text && <code>{text}</code>;
  return (
    <Card title="Details">
      <Facts
        of={{
          Class: (
            <>
              {capitalized(word)}: {meaning}
              <small>{code(`${receipt.receipt_kind}, ${receipt.boundary_class}`)}</small>
            </>
          ),
          Agent: agent && <AgentLink name={agent} />,
          Signed: <Time at={receipt.timestamp} exact />,
          "Change in spend": ledger_event && Number(charged) !== 0 && <Money amount={charged} />,
          Call: ledger_event?.hold_id && <ReceiptLink id={ledger_event.hold_id} />,
          "Held against": budgets?.map(({ name }) => name).join(", "),
          Settlement: financial?.settlement_status !== "not_applicable" && financial?.settlement_status,
          Payment: code(financial?.payment_reference),
          Guarantee: code(guarantee),
          Confinement: confinement,
          Receipt: code(id),
          Request: code(receipt_context?.request_id),
          Session: code(receipt_context?.session_id),
          Grant: <Id id={receipt.capability_id} />,
          "Kernel key": <Id id={receipt.kernel_key} />,
        }}
      />
    </Card>
  );
}

function Sources({ detail: { receipt, description } }: Shown) {
  const parts = {
    "How the hold was reached": receipt.metadata?.hold_basis,
    "How the charge was reached": receipt.metadata?.financial?.cost_breakdown,
    "The signed receipt": receipt,
  };
  return (
    <Card title="The record">
      <pre class="described">{description}</pre>
      {Object.entries(parts).map(
        ([title, value]) =>
          value && (
            <details key={title}>
              <summary>{title}</summary>
              <Json value={value} />
            </details>
          ),
      )}
    </Card>
  );
}
