import { constants, setPriority } from "node:os";
import { giveWay } from "../../core/give-way.js";
import { CURRENCY, formatAmount } from "../../core/money.js";
import { headOf } from "../../ledger/rules/log.js";
import type { Project } from "../../project/project.js";
import { describeVerdict, resourceOf } from "../../receipts/describe.js";
import { outcomeOf, type Receipt, shortIdOf, spentBy } from "../../receipts/receipt.js";
import { print } from "../output.js";
import { Progress } from "../progress.js";
import { type CsvAmount, type CsvCell, csvLines } from "./csv.js";
import { agentOf, timeOf } from "./receipts.js";

const CSV_COLUMNS: Record<string, (receipt: Receipt) => CsvCell> = {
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

export async function exportReceipts(project: Project, format: "jsonl" | "csv"): Promise<void> {
  if (format === "csv") await print(Object.keys(CSV_COLUMNS).join(","));
  // On a terminal, the receipts themselves show progress.
  for await (const page of pacedPages(project, { showsProgress: !process.stdout.isTTY })) {
    await print(format === "csv" ? csvRows(page) : page.join("\n"));
  }
}

export async function* pacedPages(
  { history, ledger }: Project,
  { showsProgress = true } = {},
): AsyncGenerator<string[]> {
  // It holds no lock, so it can leave the processor to a gateway on the same machine.
  setPriority(constants.priority.PRIORITY_LOW);
  const logSize = async () => (await ledger.read(headOf)).receiptCount;
  let sizeBefore = await logSize();
  const progress = showsProgress ? new Progress("receipts", sizeBefore) : undefined;
  for await (const page of history.export()) {
    yield page;
    progress?.advance(page.length);
    // A low priority does not spare a gateway the caches that it shares, so the export also rests while calls are made.
    await giveWay((await logSize()) > sizeBefore);
    sizeBefore = await logSize();
  }
  progress?.end();
}

function csvRows(page: string[]): string {
  const rows = page.map((json) => {
    const receipt: Receipt = JSON.parse(json);
    return Object.values(CSV_COLUMNS).map((cell) => cell(receipt));
  });
  return csvLines(rows);
}

function amountOf(units: number | undefined): CsvAmount | undefined {
  return units === undefined ? undefined : { amount: formatAmount(units) };
}
