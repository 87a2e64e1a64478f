import { once } from "node:events";
import { printable } from "../core/text.js";
import { type Receipt, shortIdOf } from "../receipts/receipt.js";

/** Writes to standard output, waiting if its reader is behind. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(`${text}\n`)) await once(process.stdout, "drain");
}

/** Something for the reader to know or do next. It stays out of the result, which a program may be reading. */
export function notice(text: string): void {
  console.error(printable(text));
}

/** A write costs more than the line that it carries. */
const LINES_A_WRITE = 100;

export async function printJsonLines(items: Iterable<unknown> | AsyncIterable<unknown>): Promise<void> {
  const lines: string[] = [];
  try {
    for await (const item of items) {
      if (lines.push(JSON.stringify(item)) === LINES_A_WRITE) await print(lines.splice(0).join("\n"));
    }
  } finally {
    if (lines.length > 0) await print(lines.join("\n"));
  }
}

export interface Column<Item> {
  heading: string;
  cell(item: Item): string;
  /** Decimal amounts, lined up on their points. */
  isAmount?: boolean;
}

export function table<Item>(items: readonly Item[], columns: Column<Item>[]): string {
  const filled = columns.map(({ heading, cell, isAmount }) => {
    const cells = items.map((item) => printable(cell(item)));
    const lines = [heading, ...(isAmount ? alignPoints(cells) : cells)];
    const width = widest(lines);
    return lines.map((line) => (isAmount ? line.padStart(width) : line.padEnd(width)));
  });
  const rowAt = (row: number) =>
    filled
      .map((column) => column[row])
      .join("  ")
      .trimEnd();
  return Array.from({ length: items.length + 1 }, (_, row) => rowAt(row)).join("\n");
}

/** A table for people, or with `--json` one object a line. `none` stands in for an empty table. */
export function printList<Item>(items: Item[], columns: Column<Item>[], isJson: boolean, none: string): Promise<void> {
  return isJson ? printJsonLines(items) : print(items.length > 0 ? table(items, columns) : none);
}

function alignPoints(amounts: string[]): string[] {
  const fractions = amounts.map((amount) => /\.\d*$/.exec(amount)?.[0] ?? "");
  const width = widest(fractions);
  return amounts.map((amount, row) => amount + " ".repeat(width - (fractions[row] as string).length));
}

function widest(lines: string[]): number {
  return lines.reduce((width, line) => Math.max(width, line.length), 0);
}

/** Help text that shows a command in use. */
export function examples(...lines: string[]): string {
  return `\n${lines.length > 1 ? "Examples" : "Example"}:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

/** Confirms an operator's action by the receipt that records it. */
export async function printRecord(recorded: Promise<Receipt>): Promise<void> {
  const receipt = await recorded;
  await print(printable(`Recorded in ${shortIdOf(receipt)}: ${receipt.metadata?.ledger_event?.summary}.`));
}
