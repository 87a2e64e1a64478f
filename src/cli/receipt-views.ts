import { stringify } from "csv-stringify/sync";
import { CURRENCY, formatAmount } from "../core/money.js";
import { agents } from "../ledger/rows.js";
import { activeAgent } from "../ledger/rules/agents.js";
import { isoTime } from "../ledger/windows.js";
import type { Project } from "../project/project.js";
import { readPolicy } from "../project/stored-policy.js";
import { describeVerdict, resourceOf } from "../receipts/describe.js";
import { type Outcome, outcomeOf, type Receipt, shortIdOf, spentBy } from "../receipts/receipt.js";
import { parseMoment } from "./arguments.js";
import { print, printJsonLines, table } from "./output.js";

const TABLE_PAGE = 50;
const ID_DIGITS = 12;

interface ListOptions {
  agent?: string;
  outcome?: Outcome;
  since?: string;
  before?: string;
  limit?: number;
  json?: boolean;
}

export async function listReceipts(
  { history, ledger }: Project,
  { json, since, ...options }: ListOptions,
): Promise<void> {
  const { agent } = options;
  // A removed agent still has a history, but a misspelt name must not look like one that spent nothing.
  if (agent !== undefined) await ledger.read((view) => view.books.get(agents, agent) ?? activeAgent(view, agent));
  const from = since === undefined ? undefined : await parseMoment(since, (await readPolicy(ledger)).policy.timezone);
  if (json) return printJsonLines(history.iterate({ ...options, since: from }));

  const limit = options.limit ?? TABLE_PAGE;
  const found = await history.receipts({ ...options, since: from, limit: limit + 1 });
  const page = found.slice(0, limit);
  await print(page.length > 0 ? receiptTable(page) : "No receipts match.");
  if (found.length > limit)
    console.error(`There are more. Continue with --before ${page.at(-1)?.id.slice(0, ID_DIGITS)}`);
}

function receiptTable(receipts: Receipt[]): string {
  return table(receipts, [
    { heading: "RECEIPT", cell: ({ id }) => id.slice(0, ID_DIGITS) },
    { heading: "TIME", cell: timeOf },
    { heading: "AGENT", cell: agentOf },
    { heading: "RESOURCE", cell: resourceOf },
    { heading: "USD", cell: (receipt) => formatAmount(spentBy(receipt)), isAmount: true },
    { heading: "VERDICT", cell: describeVerdict },
  ]);
}

const CSV_COLUMNS: Record<string, (receipt: Receipt) => string | Amount | undefined> = {
  id: ({ id }) => id,
  short_id: shortIdOf,
  time: timeOf,
  agent: agentOf,
  resource: resourceOf,
  outcome: outcomeOf,
  class: ({ boundary_class }) => boundary_class,
  currency: () => CURRENCY,
  charged: (receipt) => amountOf(spentBy(receipt)),
  held: ({ metadata }) => amountOf(metadata?.budget_authority?.authorize.exposure_units),
  attempted: ({ metadata }) => amountOf(metadata?.financial?.attempted_cost),
  request_id: ({ metadata }) => metadata?.receipt_context?.request_id,
  session_id: ({ metadata }) => metadata?.receipt_context?.session_id,
  verdict: describeVerdict,
};

export async function exportReceipts({ history }: Project, format: "jsonl" | "csv"): Promise<void> {
  if (format === "csv") await print(Object.keys(CSV_COLUMNS).join(","));
  for await (const page of history.export()) await print(format === "csv" ? csvRows(page) : page.join("\n"));
}

function csvRows(page: string[]): string {
  const rows = page.map((json) => {
    const receipt: Receipt = JSON.parse(json);
    return Object.values(CSV_COLUMNS).map((cell) => cell(receipt));
  });
  // A spreadsheet must not run an agent's text as a formula. A negative amount is ours, and stays a number.
  const cast = {
    object: ({ units }: Record<string, unknown>) => ({ value: formatAmount(Number(units)), escape_formulas: false }),
  };
  return stringify(rows, { escape_formulas: true, quoted_match: /[\r;\t]/, eof: false, cast });
}

type Amount = { units: number };

function amountOf(units: number | undefined): Amount | undefined {
  return units === undefined ? undefined : { units };
}

function timeOf({ timestamp }: Receipt): string {
  return isoTime(timestamp * 1000);
}

function agentOf({ metadata }: Receipt): string {
  return metadata?.attribution?.agent ?? "";
}
