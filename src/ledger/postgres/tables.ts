import { COPY_PAGE_BYTES, RECEIPT_PAGE_SIZE, STORE_REPORT_MS } from "../../core/limits.js";
import type { TableRow, Tables } from "../copy/tables.js";
import { FACTS_TABLE } from "../store.js";
import type { Connection } from "./connection.js";
import { inserting } from "./statements.js";

const NAMES = `SELECT tablename AS name FROM pg_tables WHERE schemaname = 'chio' AND tablename <> '${FACTS_TABLE}'`;

export function postgresTables(connection: Connection): Tables {
  return {
    names: async () => (await connection.run<{ name: string }>([NAMES])).map(({ name }) => name),

    async *pages(table) {
      const pageSize = await rowsInPage(connection, table);
      await connection.run([`DECLARE copied NO SCROLL CURSOR FOR SELECT * FROM ${table}`]);
      for (;;) {
        const page = await connection.run<TableRow>([`FETCH ${pageSize} FROM copied`], STORE_REPORT_MS);
        if (page.length === 0) break;
        yield page;
      }
      await connection.run(["CLOSE copied"]);
    },

    async insert(table, rows) {
      await connection.run([inserting(table, rows)], STORE_REPORT_MS);
    },
  };
}

const WIDE_COLUMNS = `SELECT column_name AS name FROM information_schema.columns
  WHERE table_schema = 'chio' AND table_name = $1 AND data_type IN ('text', 'bytea')`;

/** A cursor counts rows and not bytes, so a page has as many as would fit if each were the table's largest. */
async function rowsInPage(connection: Connection, table: string): Promise<number> {
  const columns = await connection.run<{ name: string }>([{ text: WIDE_COLUMNS, values: [table] }]);
  const bytes = [1, ...columns.map(({ name }) => `COALESCE(octet_length(${name}), 0)`)].join(" + ");
  const [largest] = await connection.run<{ bytes: number | null }>(
    [`SELECT MAX(${bytes}) AS bytes FROM ${table}`],
    STORE_REPORT_MS,
  );
  return Math.min(RECEIPT_PAGE_SIZE, Math.ceil(COPY_PAGE_BYTES / (largest?.bytes ?? 1)));
}
