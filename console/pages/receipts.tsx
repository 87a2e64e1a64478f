import { useMemo } from "preact/hooks";
import type { ReceiptView } from "../../src/server/admin/receipt-view.js";
import {
  AgentLink,
  Card,
  type Column,
  type ConsolePage,
  Empty,
  Loaded,
  linkTo,
  Money,
  PagedTable,
  PageHeader,
  type Place,
  Search,
  Select,
  setQuery,
  Table,
  Time,
  useLive,
  usePaged,
} from "../kit.js";
import { ReceiptPage } from "./receipt.js";
import { capitalized, OUTCOME_WORDS, OutcomeBadge, reasonOf, subjectOf } from "./receipt-parts.js";

export const receiptsPage: ConsolePage = {
  name: "receipts",
  title: "Receipts",
  icon: "receipt",
  View: ({ id, query }: Place) => (id ? <ReceiptPage id={id} /> : <Receipts query={query} />),
};

export const RECEIPT_COLUMNS: Column<ReceiptView>[] = [
  {
    title: "Receipt",
    kind: "main",
    cell: (view) => (
      <div class="subject">
        <OutcomeBadge outcome={view.outcome} />
        <div>
          <a class="name" href={linkTo("receipts", view.id)}>
            {subjectOf(view)}
          </a>
          <small class="clipped">{reasonOf(view)}</small>
        </div>
      </div>
    ),
  },
  { title: "Agent", cell: ({ agent }) => agent && <AgentLink name={agent} /> },
  { title: "Held", kind: "number", cell: ({ held }) => held && <Money amount={held} /> },
  {
    title: "Charged",
    kind: "number",
    cell: ({ charged, receipt }) => (receipt.decision || Number(charged) !== 0) && <Money amount={charged} />,
  },
  { title: "When", kind: "number", cell: ({ receipt }) => <Time at={receipt.timestamp} /> },
];

const OUTCOMES = {
  "": "Any outcome",
  ...Object.fromEntries(Object.entries(OUTCOME_WORDS).map(([outcome, word]) => [outcome, capitalized(word)])),
};
const PERIODS = { "": "Any time", 1: "Last hour", 24: "Last 24 hours", 168: "Last 7 days", 720: "Last 30 days" };
/** Some of a receipt's hash, or of an id with its tag. */
const ID = /^((rcpt|req|hold)-[\da-f]{4}[\da-f-]*|[\da-f]{8,})((…|\.\.\.)[\da-f-]*)?$/i;

function Receipts({ query: { search = "", outcome = "", hours = "" } }: Pick<Place, "query">) {
  const typed = search.trim();
  return (
    <>
      <PageHeader
        title="Receipts"
        lead="Every call, refusal and operator's action, signed by the kernel. Newest first."
      />
      <Card>
        <div class="toolbar">
          <Search label="Agent's name or receipt id" value={search} onChange={(search) => setQuery({ search })} />
          <Select label="Outcome" value={outcome} options={OUTCOMES} onChange={(outcome) => setQuery({ outcome })} />
          <Select label="Period" value={hours} options={PERIODS} onChange={(hours) => setQuery({ hours })} />
        </div>
        {ID.test(typed) ? <Found id={typed} /> : <Matches agent={typed} outcome={outcome} hours={Number(hours)} />}
      </Card>
    </>
  );
}

function Found({ id }: { id: string }) {
  const live = useLive<ReceiptView>(`/receipts/${encodeURIComponent(id)}`);
  // An agent's name can look like an id.
  if (live.error?.status === 404) return <Matches agent={id} outcome="" hours={0} hint={live.error.message} />;
  return <Loaded live={live}>{(view) => <Table columns={RECEIPT_COLUMNS} rows={[view]} keyOf={() => id} />}</Loaded>;
}

function Matches({ agent, outcome, hours, hint }: { agent: string; outcome: string; hours: number; hint?: string }) {
  const since = useMemo(
    () => (hours in PERIODS ? new Date(Date.now() - hours * 3_600_000).toISOString() : ""),
    [hours],
  );
  const paged = usePaged<ReceiptView>("/receipts", { agent, outcome, since });
  const empty = (
    <Empty icon="search" title="No receipt matches">
      {hint ?? "Give an agent's whole name or the start of an id."} <br />
      <a href={linkTo("receipts")}>Clear the filters</a>
    </Empty>
  );
  return <PagedTable paged={paged} columns={RECEIPT_COLUMNS} keyOf={({ id }) => id} empty={empty} />;
}
