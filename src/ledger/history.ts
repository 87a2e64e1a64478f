import { UsageError } from "../core/errors.js";
import { giveWay } from "../core/give-way.js";
import { RECEIPT_PAGE_SIZE, TIME_INDEX_STEP } from "../core/limits.js";
import type { Outcome } from "../receipts/receipt.js";
import type { Ledger } from "./ledger.js";
import { type PackedReceipt, packedReceipts, type StoredReceipt, unpack } from "./receipt-blocks.js";
import { ID_INDEX_RUN } from "./schema.js";
import type { Query, SqlValue } from "./store.js";

export interface ReceiptFilter {
  agent?: string;
  outcome?: Outcome;
  /** Unix seconds. */
  since?: number;
}

export type { StoredReceipt };

/** Matching receipts, newest first, starting below the log position `before`. */
export async function* newestReceipts(
  ledger: Ledger,
  filter: ReceiptFilter,
  { before = Number.MAX_SAFE_INTEGER, limit = Number.POSITIVE_INFINITY } = {},
): AsyncGenerator<StoredReceipt> {
  const conditions = await conditionsOf(ledger, filter);
  const leading = leadingColumnOf(filter);
  const order = `${leading ? `${leading} DESC, ` : ""}seq DESC`;
  const sql = `${[...conditions.keys(), "seq < ?"].join(" AND ")} ORDER BY ${order} LIMIT ?`;
  for (let cursor = before, wanted = limit; wanted > 0; wanted -= RECEIPT_PAGE_SIZE) {
    const params = [...[...conditions.values()].flat(), cursor, Math.min(wanted, RECEIPT_PAGE_SIZE)];
    const page = (await receiptsMatching(ledger, { sql, params })).reverse();
    yield* page;
    cursor = page[RECEIPT_PAGE_SIZE - 1]?.seq ?? 0;
    if (cursor === 0) return;
  }
}

/** The receipts that meet an SQL condition on the log's columns, in order. The condition must keep them few. */
export async function receiptsMatching(ledger: Ledger, condition: Query): Promise<StoredReceipt[]> {
  return unpack(await ledger.query<PackedReceipt>(packedReceipts(condition)));
}

/** The whole log as it stood at the first read, in order, a page at a time. */
export async function* receiptPages(
  ledger: Ledger,
  after = 0,
  size = RECEIPT_PAGE_SIZE,
): AsyncGenerator<StoredReceipt[]> {
  const [end] = await ledger.query<{ seq: number | null }>({ sql: "SELECT MAX(seq) AS seq FROM receipts", params: [] });
  const last = end?.seq ?? 0;
  const sql = "seq > ? AND seq <= ?";
  for (let from = after; from < last; from += size) {
    yield await receiptsMatching(ledger, { sql, params: [from, Math.min(last, from + size)] });
  }
}

export const CANDIDATES_TO_SHOW = 5;

/**
 * Finds one receipt by a prefix of either id, or by an id as `describe()` abbreviates it. A call's
 * request or hold id leads to its receipt too.
 */
export async function findReceipt(ledger: Ledger, typed: string): Promise<StoredReceipt> {
  const { prefix, suffix } = splitAbbreviation(typed.replace(/^\s*(req|hold)-/i, "rcpt-"));
  const [sql, start] = prefix.startsWith("rcpt-") ? [BY_SHORT_ID, prefix] : [BY_ID, prefix.slice(0, 8)];
  const params = [start, `${start}~`, `${prefix}%${suffix}`, CANDIDATES_TO_SHOW];
  const matches = await ledger.query<{ seq: number; name: string }>({ sql, params });
  const { seq } = theOnly(matches, "receipt", typed, (match) => match.name);
  return (await receiptsMatching(ledger, { sql: "seq = ?", params: [seq] }))[0] as StoredReceipt;
}

const BY_SHORT_ID = `SELECT seq, short_id AS name FROM receipts
  WHERE short_id >= ? AND short_id < ? AND short_id LIKE ? LIMIT ?`;

const BY_ID = `WITH RECURSIVE runs (run) AS (
    SELECT MAX(seq) / ${ID_INDEX_RUN} FROM receipts UNION ALL SELECT run - 1 FROM runs WHERE run > 0
  )
  SELECT seq, id AS name FROM runs CROSS JOIN receipts
  WHERE seq / ${ID_INDEX_RUN} = run AND substr(id, 1, 8) >= ? AND substr(id, 1, 8) < ? AND id LIKE ? LIMIT ?`;

/** Reads `abc`, `abc…def` or `abc...def`. Ids have only letters, digits and hyphens. */
export function splitAbbreviation(typed: string): { prefix: string; suffix: string } {
  const [, prefix, suffix = ""] = /^([a-z0-9-]+)(?:(?:…|\.\.\.)([a-z0-9-]*))?$/.exec(typed.trim().toLowerCase()) ?? [];
  if (prefix === undefined) throw new UsageError(`"${typed.slice(0, 80)}" is not an id or the start of one.`);
  return { prefix, suffix };
}

export function theOnly<T>(matches: T[], kind: string, typed: string, nameOf: (match: T) => string): T {
  const [match, another] = matches;
  if (match === undefined) throw new UsageError(`No ${kind} matches ${typed}.`);
  if (another === undefined) return match;
  const names = matches.slice(0, CANDIDATES_TO_SHOW).map(nameOf).join(", ");
  throw new UsageError(`More than one ${kind} matches ${typed}, among them ${names}. Give more of the id.`);
}

const NEVER = Number.MAX_SAFE_INTEGER;

/**
 * Where a period starts in the log, which spares a scan of all that came before it. A clock can be set back, so any
 * of the period's seconds may have its first receipt.
 */
export async function firstSeqSince(ledger: Ledger, since: number, stepSize = TIME_INDEX_STEP): Promise<number> {
  const numberFrom = async (sql: string, ...params: number[]) =>
    (await ledger.query<{ n: number | null }>({ sql, params }))[0]?.n ?? NEVER;
  let first = NEVER;
  for (let from = since; ; await giveWay()) {
    const to = await numberFrom(
      "SELECT at AS n FROM receipts WHERE at >= ? ORDER BY at LIMIT 1 OFFSET ?",
      from,
      stepSize,
    );
    first = Math.min(
      first,
      await numberFrom("SELECT MIN(seq + 0) AS n FROM receipts WHERE at BETWEEN ? AND ?", from, to),
    );
    if (to === NEVER) return first;
    from = to + 1;
  }
}

/** The first column of the index that serves a filter. */
function leadingColumnOf({ agent, outcome = "allow" }: ReceiptFilter): "agent" | "outcome" | undefined {
  if (agent !== undefined) return "agent";
  return outcome === "allow" ? undefined : "outcome";
}

async function conditionsOf(ledger: Ledger, filter: ReceiptFilter): Promise<Map<string, SqlValue[]>> {
  const { outcome, since } = filter;
  const conditions = new Map<string, SqlValue[]>();
  for (const column of ["agent", "outcome"] as const) {
    const value = filter[column];
    if (value === undefined) continue;
    // Given one value, PostgreSQL would look for a common one by reading the whole log, however long ago it last came.
    if (column === leadingColumnOf(filter)) conditions.set(`${column} IN (?, ?)`, [value, value]);
    else conditions.set(`${column} = ?`, [value]);
  }
  // The index leaves out allowed calls, and is used only by a query that visibly does too.
  if (outcome !== undefined && outcome !== "allow") conditions.set("outcome <> 'allow'", []);
  if (since !== undefined) conditions.set("seq >= ?", [await firstSeqSince(ledger, since)]).set("at + 0 >= ?", [since]);
  return conditions;
}
