import { createReadStream } from "node:fs";
import { codeOf, UsageError } from "../../core/errors.js";
import { MAX_INVOICE_BYTES } from "../../core/limits.js";
import type { InvoiceReport } from "../../evidence/invoices/compare.js";
import type { InvoiceFormat } from "../../evidence/invoices/invoice.js";
import type { Grouping } from "../../evidence/reports/groupings.js";
import type { Project } from "../../project/project.js";
import { readPolicy } from "../../project/stored-policy.js";
import { BOUNDARIES } from "../../receipts/boundary.js";
import { parseMoment } from "../arguments.js";
import { notice, print, printJsonLines, table } from "../output.js";

type Format = "table" | "json" | "csv";
type Row = Record<string, string | number | undefined>;

interface Sheet {
  columns: string[];
  amounts: string[];
  rows: object[];
  total: object;
  currency: string;
}

interface SpendOptions {
  by: Grouping[];
  since?: string;
  until?: string;
  agent?: string;
  format: Format;
}

export async function showSpend({ ledger, reports }: Project, { format, ...options }: SpendOptions): Promise<void> {
  const { timezone } = (await readPolicy(ledger)).policy;
  const [since, until] = await Promise.all(
    [options.since, options.until].map((text) => (text === undefined ? undefined : parseMoment(text, timezone))),
  );
  const report = await reports.spend({ ...options, since, until });
  if (format === "table" && report.rows.length === 0) return print("No calls match.");
  await printSheet({ ...report, columns: [...options.by, "spent", "calls", "refused"], amounts: ["spent"] }, format);
  if (format === "table" && options.by.includes("day")) notice(`Days are in ${timezone}.`);
}

interface InvoiceOptions extends Omit<InvoiceFormat, "columns"> {
  dayColumn?: string;
  modelColumn?: string;
  amountColumn?: string;
  provider?: string;
  format: Format;
}

export async function showInvoice({ reports }: Project, file: string, options: InvoiceOptions): Promise<void> {
  const columns = { day: options.dayColumn, model: options.modelColumn, amount: options.amountColumn };
  const report = await reports.invoice(await readInput(file), { ...options, columns });
  const amounts = ["billed", "receipts", "held", "cannot_see"];
  await printSheet({ ...report, columns: ["day", "model", ...amounts, "status"], amounts }, options.format);
  if (options.format === "table") await print(`\n${verdictOf(report)}`);
  if (report.rows.some(({ status }) => status === "cannot_see")) process.exitCode = 1;
}

function verdictOf({ total, currency, first_day, last_day }: InvoiceReport): string {
  const period = `from ${first_day} to ${last_day}, in UTC days`;
  if (Number(total.cannot_see) === 0) return `The ledger covers all that was billed ${period}.`;
  return (
    `cannot_see: ${currency} ${total.cannot_see} billed ${period}, is ${BOUNDARIES.cannot_see.meaning}.\n` +
    "A key of this account is being used around the kernel, or a price is too low. See: chio doctor, chio price MODEL"
  );
}

/** Reads one byte past the limit at most, which is enough for the refusal. */
async function readInput(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_INVOICE_BYTES) break;
    }
  } catch (error) {
    throw new UsageError(
      codeOf(error) === "ENOENT" ? `There is no ${file}.` : `Cannot read ${file} (${codeOf(error)}).`,
    );
  }
  return Buffer.concat(chunks);
}

async function printSheet({ columns, amounts, total, currency, ...sheet }: Sheet, format: Format): Promise<void> {
  const rows = sheet.rows as Row[];
  // In place, since a copy of each of 100,000 rows is much of the command's time.
  for (const row of rows) row.currency = currency;
  if (format === "json") return printJsonLines(rows);
  if (format === "csv") {
    const headings = [...columns, "currency"];
    const cells = rows.map((row) =>
      headings.map((name) => (amounts.includes(name) ? { amount: `${row[name]}` } : row[name])),
    );
    return print((await import("./csv.js")).csvLines([headings, ...cells]));
  }
  const shown = columns.map((name) => ({
    heading: `${name.toUpperCase()}${name === amounts[0] ? ` ${currency}` : ""}`,
    cell: (row: Row) => (row[name] === "" ? "(none)" : String(row[name] ?? "")),
    isAmount: name in total,
  }));
  await print(table([...rows, { [String(columns[0])]: "total", ...total }], shown));
}
