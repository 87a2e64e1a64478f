import { giveWay } from "../core/give-way.js";
import { ROW_PAGE_SIZE } from "../core/limits.js";
import type { Ledger } from "./ledger.js";
import type { Query, Row, Table } from "./store.js";

export const EVERY_ROW: Query = { sql: "TRUE", params: [] };

/**
 * The rows that meet an SQL condition, upward by id, or downward from below the id `before`.
 * Each step looks at few rows, however few match, and calls are admitted between the steps.
 */
export async function* rowPages<R extends Row>(
  ledger: Ledger,
  { name }: Table<R>,
  condition = EVERY_ROW,
  before?: string,
): AsyncGenerator<R[]> {
  const onward = before === undefined ? "id > ? ORDER BY id" : "id < ? ORDER BY id DESC";
  const sql = `SELECT id, CASE WHEN ${condition.sql} THEN doc END AS doc FROM ${name} WHERE ${onward} LIMIT ?`;
  for (let last = before ?? ""; ; await giveWay()) {
    const params = [...condition.params, last, ROW_PAGE_SIZE];
    const rows = await ledger.query<{ id: string; doc: string | null }>({ sql, params });
    yield rows.filter(({ doc }) => doc !== null).map(({ doc }): R => JSON.parse(doc as string));
    if (rows.length < ROW_PAGE_SIZE) return;
    last = (rows.at(-1) as Row).id;
  }
}

/** A stretch of a list that is in the order of its ids. */
export interface Stretch {
  after?: string;
  limit?: number;
}

/** What `itemOf` makes of the rows that meet a condition. Each item's id is the value of its row's column `by`. */
export async function listRows<R extends Row, Item extends Row>(
  ledger: Ledger,
  table: Table<R>,
  itemOf: (row: R) => Item,
  { condition = EVERY_ROW, by = "id", after = "", limit = Number.POSITIVE_INFINITY }: Listing = {},
): Promise<Item[]> {
  const sql = `SELECT doc FROM ${table.name} WHERE (${condition.sql}) AND ${by} > ? ORDER BY ${by} LIMIT ?`;
  for (const items: Item[] = []; ; await giveWay()) {
    const params = [...condition.params, items.at(-1)?.id ?? after, Math.min(ROW_PAGE_SIZE, limit - items.length)];
    const rows = await ledger.query<{ doc: string }>({ sql, params });
    for (const { doc } of rows) items.push(itemOf(JSON.parse(doc)));
    if (rows.length < ROW_PAGE_SIZE) return items;
  }
}

interface Listing extends Stretch {
  condition?: Query;
  by?: string;
}

/** A condition that passes over most rows unparsed. Those that it lets through must still be checked. */
export function mentioning(members: Record<string, string>): Query {
  return { sql: "doc LIKE ?", params: [`%${JSON.stringify(members).slice(1, -1).replace(/[\\%]/g, "_")}%`] };
}

export async function countRows(ledger: Ledger, table: string, { sql, params } = EVERY_ROW): Promise<number> {
  const [row] = await ledger.query<{ n: number }>({ sql: `SELECT COUNT(*) AS n FROM ${table} WHERE ${sql}`, params });
  return row?.n ?? 0;
}
