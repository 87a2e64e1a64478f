import type { GuaranteeLevel } from "../receipts/guarantee.js";

export type SqlValue = string | number | Buffer | null;

/** SQL that every store understands, with `?` for each parameter. */
export interface Query {
  sql: string;
  params: SqlValue[];
}

export interface Row {
  readonly id: string;
}

/** A table of JSON documents by id. `columns` are copied out of each document so that queries can use them. */
export interface Table<R extends Row = Row> {
  readonly name: string;
  readonly columns: readonly string[];
  /** The columns that can differ when a row is written again. Setting any other would rewrite its indexes for nothing. */
  readonly changing: readonly string[];
  /** Every call rewrites it, and no object in its rows is shared with a caller, who might change it. */
  readonly isHot: boolean;
  valuesOf(row: R): SqlValue[];
}

export function defineTable<R extends Row>(
  name: string,
  columns: Record<string, (row: R) => SqlValue> = {},
  { fixed = [], isHot = false }: { fixed?: string[]; isHot?: boolean } = {},
): Table<R> {
  const readers = Object.values(columns);
  const names = Object.keys(columns);
  const changing = ["doc", ...names.filter((column) => !fixed.includes(column))];
  return { name, columns: names, changing, isHot, valuesOf: (row) => readers.map((read) => read(row)) };
}

/** A signed receipt with the columns that find it. Receipts are appended and never change. */
export interface LogEntry {
  /** Its place in the log, from 1 with no gaps. */
  seq: number;
  id: string;
  short_id: string;
  at: number;
  agent: string | null;
  outcome: string;
  resource: string;
  session: string | null;
  /** What the receipt adds to its agent's spend. */
  spent: number;
  /** 1 on the receipt that ends a call which was, or may have been, dispatched. */
  calls: number;
  /** The Unix time whose budget windows `spent` counts in: for a call, when its hold was taken. */
  counted_at: number;
  policy_hash: string;
  json: string;
}

export const LOG_COLUMNS = [
  "seq",
  "id",
  "short_id",
  "at",
  "agent",
  "outcome",
  "resource",
  "session",
  "spent",
  "calls",
  "counted_at",
  "policy_hash",
] as const satisfies (keyof LogEntry)[];

/** Facts about one physical store, by name. The table is no part of the ledger, so it is never copied. */
export const FACTS_TABLE = "store_facts";

export interface Changes {
  tables: { table: Table; put: Row[]; deleted: string[] }[];
  log: LogEntry[];
}

export interface Reader {
  /** The rows that exist among those asked for, table by table. */
  read(wanted: [Table, string[]][]): Promise<Row[][]>;
  query<Result>(query: Query): Promise<Result[]>;
}

/** Holds the store's one write lock, so every process sees the same order of decisions. */
export interface Transaction extends Reader {
  /** The store's clock, which every process that shares it agrees on. */
  readonly nowMs: number;
  /** What will back this transaction if its commit succeeds. */
  readonly guarantee: GuaranteeLevel;
  /** The same as the store's `identity()`. */
  readonly identity: string;
  /** Makes changes visible to this transaction's own queries. */
  write(changes: Changes): Promise<void>;
  /** Resolves only once the changes are durable. After a rejection they may or may not be. */
  commit(changes: Changes): Promise<void>;
  /** Never rejects. */
  rollback(): Promise<void>;
}

/** Reads outside a transaction see only what is committed. One transaction is open at a time. */
export interface Store extends Reader {
  begin(): Promise<Transaction>;
  /**
   * A fingerprint of this physical store. It outlasts restarts, a move within a disk, `chio store copy` and the
   * promotion of a standby, and differs for a copy or a restored backup.
   */
  identity(): Promise<string>;
  close(): Promise<void>;
}
