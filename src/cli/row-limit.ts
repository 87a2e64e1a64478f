/** Nobody reads thousands of rows in a terminal, but a program that reads the output must miss none. */

import { Option } from "commander";
import { parseCount } from "./arguments.js";
import { type Column, notice, printList } from "./output.js";

const TERMINAL_ROWS = 100;

export interface ListOptions {
  json?: boolean;
  limit?: number;
}

export function rowLimit(meaning: string): Option {
  const description = `${meaning} (default: ${TERMINAL_ROWS} in a table on a terminal, and otherwise all)`;
  return new Option("--limit <count>", description).argParser(parseCount);
}

export function rowsToShow({ json, limit }: ListOptions): number {
  return limit ?? (process.stdout.isTTY && !json ? TERMINAL_ROWS : Number.POSITIVE_INFINITY);
}

/** Prints as many of a list's first items as were asked for. Gives those, with the next one if there is one. */
export async function printFirst<Item>(
  list: (stretch: { limit: number }) => Promise<Item[]>,
  columns: Column<Item>[],
  options: ListOptions,
  none: string,
): Promise<Item[]> {
  const rows = rowsToShow(options);
  const items = await list({ limit: rows + 1 });
  await printList(items.slice(0, rows), columns, options.json === true, none);
  if (items.length > rows) mentionMore(rows);
  return items;
}

export function mentionMore(rows: number): void {
  notice(`There are more than ${rows}. For all of them, give no --limit and pipe the output, like: | less`);
}
