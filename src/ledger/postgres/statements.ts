import type { Changes, Query, Reader, Row, Table } from "../store.js";
import type { Statement } from "./connection.js";
import { toStored } from "./text.js";

const names = new Map<string, string>();

/** A statement that each connection parses and plans only once. */
export function prepared(text: string, values: unknown[] = []) {
  const name = names.get(text) ?? `chio${names.size}`;
  names.set(text, name);
  return { name, text, values };
}

type Send = <Result>(statement: Statement) => Promise<Result[]>;

/** Each read or query is one statement, and so one round trip and one snapshot. */
export function readerOver(sendRead: Send, sendQuery = sendRead): Reader {
  return {
    async read(wanted) {
      const found = new Map(wanted.map(([{ name }]): [string, Row[]] => [name, []]));
      const rows = wanted.length > 0 ? await sendRead<{ source: string; doc: string }>(lookup(wanted)) : [];
      for (const { source, doc } of rows) found.get(source)?.push(JSON.parse(doc));
      return wanted.map(([{ name }]) => found.get(name) ?? []);
    },
    query: (query) => sendQuery(translate(query)),
  };
}

function lookup(wanted: [Table, string[]][]): Statement {
  const sorted = wanted.toSorted(([a], [b]) => byName(a, b));
  const selects = sorted.map(
    ([{ name }], index) => `SELECT '${name}' AS source, doc FROM ${name} WHERE id = ANY($${index + 1})`,
  );
  return prepared(
    selects.join(" UNION ALL "),
    sorted.map(([, ids]) => ids.map(toStored)),
  );
}

function translate({ sql, params }: Query): Statement {
  let count = 0;
  const text = sql.replace(/'[^']*'|\?/g, (match) => (match === "?" ? `$${++count}` : match));
  return { text, values: params.map(toStored) };
}

/** All the changes as one statement, or none if there are none. */
export function writing({ tables, log }: Changes): Statement[] {
  const steps: string[] = [];
  const values: unknown[] = [];
  const parameter = (value: unknown) => `$${values.push(value)}`;
  for (const { table, put, deleted } of tables.toSorted((a, b) => byName(a.table, b.table))) {
    if (deleted.length > 0) steps.push(`DELETE FROM ${table.name} WHERE id = ANY(${parameter(deleted.map(toStored))})`);
    if (put.length > 0) steps.push(upsert(table, parameter(asJson(put.map((row) => recordOf(table, row))))));
  }
  if (log.length > 0) steps.push(insert("receipts", parameter(asJson(log))));
  if (steps.length === 0) return [];
  return [prepared(`WITH ${steps.map((step, index) => `step${index} AS (${step})`)} SELECT`, values)];
}

/** Adds records that have a member for each of a table's columns. */
export function inserting(table: string, records: object[]): Statement {
  return prepared(insert(table, "$1"), [asJson(records)]);
}

/** The table's own row type converts the values, so no column's type is spelled out here. */
function insert(table: string, records: string): string {
  return `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::chio.${table}, ${records})`;
}

function upsert({ name, columns }: Table, records: string): string {
  const updates = ["doc", ...columns].map((column) => `${column} = excluded.${column}`);
  return `${insert(name, records)} ON CONFLICT (id) DO UPDATE SET ${updates}`;
}

function recordOf(table: Table, row: Row): object {
  const record: Record<string, unknown> = { id: row.id, doc: JSON.stringify(row) };
  for (const [index, value] of table.valuesOf(row).entries()) record[table.columns[index] as string] = value;
  return record;
}

function asJson(records: object[]): string {
  return JSON.stringify(records, (_, value) => toStored(value));
}

/** A fixed order keeps the number of distinct statements small. */
function byName(a: Table, b: Table): number {
  return a.name < b.name ? -1 : 1;
}
