import type { SubmissionRecord, WorkStatus } from "../../src/work/documents.js";
import {
  AgentLink,
  Badge,
  Card,
  type Column,
  type ConsolePage,
  Empty,
  Facts,
  Id,
  Json,
  Loaded,
  linkTo,
  Money,
  PagedTable,
  PageHeader,
  type Place,
  ReceiptLink,
  Table,
  Time,
  type Tone,
  useLive,
  usePaged,
} from "../kit.js";

export const workPage: ConsolePage = { name: "work", title: "Work", icon: "briefcase", View };

const TONES: Record<WorkStatus["state"], Tone> = {
  open: "info",
  accepted: "warn",
  expired: "warn",
  paid: "good",
  refunded: "plain",
};

const AGREEMENT_COLUMNS: Column<WorkStatus>[] = [
  {
    title: "Agreement",
    kind: "main",
    cell: ({ id, provider }) => (
      <>
        <a href={linkTo("work", id)}>{provider}</a>
        <small>
          <Id id={id} />
        </small>
      </>
    ),
  },
  { title: "State", cell: ({ state }) => <Badge tone={TONES[state]}>{state}</Badge> },
  { title: "Buyer", cell: ({ agent }) => <AgentLink name={agent} /> },
  { title: "Evaluator", cell: ({ evaluator }) => evaluator },
  { title: "Submit by", cell: ({ agreement }) => <Time at={agreement.terms.submit_by} /> },
  { title: "Amount", kind: "number", cell: ({ amount }) => <Money amount={amount} /> },
];

const SUBMISSION_COLUMNS: Column<SubmissionRecord>[] = [
  { title: "Output's SHA-256", kind: "main", cell: ({ submission }) => <Id id={submission.output_hash} /> },
  {
    title: "Verdict",
    cell: ({ verdict }) =>
      verdict ? (
        <Badge tone={verdict.decision === "accepted" ? "good" : "bad"}>{verdict.decision}</Badge>
      ) : (
        <Badge>none</Badge>
      ),
  },
  { title: "Signed by", cell: ({ verdict }) => verdict && <Id id={verdict.evaluator_key} /> },
];

function View({ id }: Place) {
  return id ? <One id={id} /> : <All />;
}

function All() {
  const paged = usePaged<WorkStatus>("/work");
  return (
    <>
      <PageHeader title="Work" lead="An escrow pays for work that its evaluator accepts, and otherwise refunds." />
      <Card>
        <PagedTable
          paged={paged}
          columns={AGREEMENT_COLUMNS}
          keyOf={({ id }) => id}
          empty={
            <Empty icon="briefcase" title="No agreements yet">
              List providers and evaluators under <code>work</code> in chio.yaml, then run <code>chio work draft</code>.
            </Empty>
          }
        />
      </Card>
    </>
  );
}

function One({ id }: { id: string }) {
  const live = useLive<WorkStatus>(`/work/${encodeURIComponent(id)}`);
  return (
    <>
      <PageHeader title="Agreement" lead={<code>{id}</code>} back={{ href: linkTo("work"), label: "Work" }} />
      <Loaded live={live}>{(work) => <Details work={work} />}</Loaded>
    </>
  );
}

function Details({ work }: { work: WorkStatus }) {
  const { state, settlement, agreement, submissions } = work;
  const { escrow, input_hash, submit_by, decide_by, refund_at } = agreement.terms;
  const terms = {
    State: <Badge tone={TONES[state]}>{state}</Badge>,
    Amount: <Money amount={work.amount} />,
    Buyer: <AgentLink name={work.agent} />,
    Provider: work.provider,
    Evaluator: work.evaluator,
    "Input's SHA-256": <Id id={input_hash} />,
    "Submit by": <Time at={submit_by} exact />,
    "Decide by": <Time at={decide_by} exact />,
  };
  const rail = {
    Settlement: [settlement.status, settlement.reason].filter(Boolean).join(": "),
    Network: escrow.network,
    Contract: <Id id={escrow.contract} />,
    Deposit: settlement.reference && <Id id={settlement.reference} />,
    Payee: <Id id={escrow.payee} />,
    "Refund from": <Time at={refund_at} exact />,
    Receipt: state !== "open" && state !== "expired" && <ReceiptLink id={work.hold_id} />,
  };
  return (
    <>
      <div class="columns">
        <Card title="Terms">
          <Facts of={terms} />
        </Card>
        <Card title="Escrow">
          <Facts of={rail} />
        </Card>
      </div>
      <Card title="Submissions">
        {submissions.length > 0 ? (
          <Table rows={submissions} columns={SUBMISSION_COLUMNS} keyOf={({ submission }) => submission.output_hash} />
        ) : (
          <Empty icon="briefcase" title="Nothing submitted">
            Without an accepted submission, the escrow refunds the buyer.
          </Empty>
        )}
      </Card>
      <Card title="Signed record">
        <Json value={{ agreement, submissions }} />
      </Card>
    </>
  );
}
