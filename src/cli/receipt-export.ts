import { stringify } from "csv-stringify/sync";
import { CURRENCY, formatAmount } from "../core/money.js";
import type { Project } from "../project/project.js";
import { describeVerdict, resourceOf } from "../receipts/describe.js";
import { outcomeOf, type Receipt, shortIdOf, spentBy } from "../receipts/receipt.js";
import { print } from "./output.js";
import { agentOf, timeOf } from "./receipt-views.js";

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
