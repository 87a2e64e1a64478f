import { sha256Hex } from "../../core/hash.js";
import type { SqlValue } from "../store.js";

export type TableRow = Record<string, SqlValue>;

/** A store's tables as they lie, within one transaction. They are asked for by name, so a new one is never left out. */
export interface Tables {
  names(): Promise<string[]>;
  /** Every row, in pages of bounded size and in no particular order. */
  pages(table: string): AsyncIterable<TableRow[]>;
  insert(table: string, rows: TableRow[]): Promise<void>;
}

/** The number of rows in each table. */
export type Counts = Record<string, number>;

/** Fills empty tables, then reads them back, and throws unless every value of every row arrived. */
export async function copyTables(source: Tables, target: Tables): Promise<Counts> {
  const counts: Counts = {};
  for (const table of await source.names()) {
    const [sent, arrived] = [new Tally(), new Tally()];
    // The tally is made while the target works.
    for await (const page of source.pages(table)) await Promise.all([target.insert(table, page), sent.add(page)]);
    for await (const page of target.pages(table)) arrived.add(page);
    if (sent.sum !== arrived.sum) throw new Error(`the copy of the table ${table} differs from its source`);
    counts[table] = sent.rows;
  }
  return counts;
}

/** A sum of the rows' hashes, which does not depend on their order. */
class Tally {
  rows = 0;
  sum = 0n;

  add(page: TableRow[]): void {
    const columns = Object.keys(page[0] ?? {}).sort();
    const heading = columns.join();
    for (const row of page) {
      const cells = columns.map((column) => textOf(row[column]));
      this.sum += BigInt(`0x${sha256Hex(heading + JSON.stringify(cells))}`);
    }
    this.rows += page.length;
  }
}

function textOf(value: SqlValue | undefined) {
  return Buffer.isBuffer(value) ? sha256Hex(value) : value;
}
