import type { PairHealth } from "../../src/payments/rates.js";
import type { Mismatch, PaymentStatus } from "../../src/payments/status.js";
import type { SettlementReport } from "../../src/payments/verifier.js";
import {
  Action,
  AgentLink,
  Badge,
  Card,
  type Column,
  type ConsolePage,
  Empty,
  Facts,
  linkTo,
  Money,
  Notice,
  PagedTable,
  PageHeader,
  type Place,
  post,
  Segments,
  setQuery,
  Table,
  Time,
  type Tone,
  useLive,
  usePaged,
} from "../kit.js";

export const paymentsPage: ConsolePage = { name: "payments", title: "Payments", icon: "card", View: Payments };

/** Each look at a feed is a request to a chain's node. */
const RATES_REFRESH_MS = 60_000;
const VIEWS = { all: "All", pending: "Pending", settled: "Settled", failed: "Failed", mismatched: "Mismatched" };
const TONES: Record<PaymentStatus["status"], Tone> = { pending: "warn", settled: "good", failed: "plain" };
const MISMATCHES: Record<Mismatch, string> = {
  amount_differs: "The amount paid is not the price",
  conversion_failed: "No rate, so charged at the hold",
  charge_differs: "The charge is not what was paid",
  paid_not_delivered: "Paid, and not delivered",
  delivered_not_paid: "Delivered, and not paid",
  refund_reported: "The seller reports a refund",
  needs_operator: "No proof came: settle its hold",
};

const COLUMNS: Column<PaymentStatus>[] = [
  {
    title: "Purchase",
    kind: "main",
    cell: ({ seller, rail, price, receipt_id }) => (
      <>
        <a class="name" href={linkTo("receipts", receipt_id)}>
          {seller}
        </a>
        <small>
          {price} by {rail}
        </small>
      </>
    ),
  },
  { title: "Agent", cell: ({ agent }) => <AgentLink name={agent} /> },
  { title: "Opened", cell: ({ opened_at }) => <Time at={opened_at} /> },
  {
    title: "Status",
    cell: ({ status, mismatches, reason }) => (
      <>
        <Badge tone={mismatches.length > 0 ? "bad" : TONES[status]}>{status}</Badge>
        <small>{mismatches.map((it) => MISMATCHES[it]).join(". ") || reason}</small>
      </>
    ),
  },
  { title: "Quoted", kind: "number", cell: ({ quoted }) => <Money amount={quoted} /> },
  { title: "Observed", kind: "number", cell: ({ observed }) => (observed ? <Money amount={observed} /> : "–") },
  { title: "Charged", kind: "number", cell: ({ charged }) => <Money amount={charged} /> },
  { title: "Held", kind: "number", cell: ({ held }) => <Money amount={held} /> },
  {
    title: "Actions",
    kind: "actions",
    cell: (payment) => payment.status === "settled" && <Verify payment={payment} />,
  },
];

const RATE_COLUMNS: Column<PairHealth>[] = [
  { title: "Pair", kind: "main", cell: ({ base, quote }) => `${base}/${quote}` },
  {
    title: "Health",
    cell: ({ status, source }) => (
      <Badge tone={status === "healthy" ? "good" : source ? "warn" : "bad"}>{status.replace("_", " ")}</Badge>
    ),
  },
  { title: "Source", cell: ({ source }) => source ?? "–" },
  {
    title: "Rate",
    kind: "number",
    cell: (it) => (it.source ? Number(it.rate_numerator) / Number(it.rate_denominator) : "–"),
  },
];

function Payments({ query }: Place) {
  const view = query.view && query.view in VIEWS ? query.view : "all";
  const filter = view === "mismatched" ? { mismatched: "true" } : { status: view === "all" ? undefined : view };
  const paged = usePaged<PaymentStatus>("/payments", filter);
  const rates = useLive<{ items: PairHealth[] }>("/rates", undefined, RATES_REFRESH_MS).data?.items ?? [];
  return (
    <>
      <PageHeader
        title="Payments"
        lead="What each seller quoted, what its rail was observed to pay, and what the budget was charged."
      />
      <div class="toolbar">
        <Segments label="Show" value={view} options={VIEWS} onChange={(chosen) => setQuery({ view: chosen })} />
        <Action
          label="Check now"
          title="Ask the rails about every pending payment?"
          done="Asked the rails"
          run={() => post("/payments/check")}
        >
          <p>The watchdog does this by itself, and less often as a payment ages.</p>
        </Action>
      </div>
      <Card>
        <PagedTable
          paged={paged}
          columns={COLUMNS}
          keyOf={({ id }) => id}
          empty={
            <Empty icon="card" title={view === "all" ? "No payments yet" : "No such payments"}>
              Agents can buy from the sellers under <code>payments</code> in chio.yaml.
            </Empty>
          }
        />
      </Card>
      {rates.length > 0 && (
        <Card title="Rates (advisory)">
          <Table columns={RATE_COLUMNS} rows={rates} keyOf={({ base }) => base} />
        </Card>
      )}
    </>
  );
}

function Verify({ payment }: { payment: PaymentStatus }) {
  return (
    <Action
      label="Verify"
      title={`Verify this payment to ${payment.seller}?`}
      done="Checked the payment"
      run={() => post<SettlementReport>(`/payments/${payment.id}/verify`)}
      show={({ verified, checks, payment_reference }) => (
        <>
          <Notice tone={verified ? "good" : "bad"}>
            {verified ? "Observed as settled." : "Not shown to be settled."} This is evidence, and admits no call.
          </Notice>
          <Facts
            of={{
              Reference: payment_reference,
              ...Object.fromEntries(checks.map(({ name, problem }) => [name.replace("_", " "), problem ?? "ok"])),
            }}
          />
        </>
      )}
    >
      <p>Checks the signatures on its receipts, and asks its rail afresh.</p>
    </Action>
  );
}
