import type { Database, Statement } from "better-sqlite3";
import { STORE_LOCK_WAIT_MS } from "../../core/limits.js";
import { insertionsOf } from "../receipt-blocks.js";
import type { Changes, Query, Reader, Row, Store, Table } from "../store.js";
import { connect, insertionInto, openDatabase, retirementCheck, whenUnlocked } from "./database.js";
import { type Documents, PLAIN_DOCUMENTS, RememberedDocuments } from "./documents.js";

export async function openSqliteStore(path: string): Promise<Store> {
  const { database, identity } = await openDatabase(path);
  const writer = new Connection(database, true);
  const reader = new Connection(connect(path, { timeout: STORE_LOCK_WAIT_MS }));
  reader.database.pragma("query_only = ON");
  const close = async () => {
    reader.database.close();
    writer.database.close();
  };
  try {
    reader.refuseIfRetired();
  } catch (error) {
    await close();
    throw error;
  }

  // Each statement on its own would take and free a lock, which costs more than reading its row.
  const readTogether = reader.database.transaction((wanted: [Table, string[]][]) => {
    reader.refuseIfRetired();
    return reader.rowsOf(wanted);
  });
  return {
    read: async (wanted) => readTogether(wanted),
    async query(query) {
      reader.refuseIfRetired();
      return reader.query(query);
    },
    identity: async () => identity,
    async begin() {
      await whenUnlocked(() => writer.statement("BEGIN IMMEDIATE").run());
      writer.refuseIfRetired();
      return {
        nowMs: Date.now(),
        guarantee: "single_node_atomic",
        identity,
        read: writer.read,
        query: writer.query,
        write: async (changes) => writer.write(changes),
        async commit(changes) {
          writer.write(changes);
          writer.statement("COMMIT").run();
        },
        rollback: async () => writer.rollback(),
      };
    },
    close,
  };
}

interface TableStatements {
  select: Statement<[string], string>;
  documents: Documents;
  upsert: Statement;
  remove: Statement;
}

class Connection implements Reader {
  readonly #statements = new Map<string, Statement>();
  readonly #tables = new Map<Table, TableStatements>();
  readonly #inserts = new Map<string, Statement>();
  readonly #checkRetirement: () => void;

  constructor(
    readonly database: Database,
    private readonly isWriter = false,
  ) {
    this.#checkRetirement = retirementCheck(database);
  }

  refuseIfRetired(): void {
    try {
      this.#checkRetirement();
    } catch (error) {
      this.rollback();
      throw error;
    }
  }

  rollback(): void {
    // After a full disk or an I/O error, SQLite has already rolled back.
    if (this.database.inTransaction) this.statement("ROLLBACK").run();
  }

  read = async (wanted: [Table, string[]][]) => this.rowsOf(wanted);

  rowsOf = (wanted: [Table, string[]][]): Row[][] =>
    wanted.map(([table, ids]) => {
      const { select, documents } = this.#statementsFor(table);
      return ids.flatMap((id) => {
        const doc = select.get(id);
        return doc === undefined ? [] : [documents.parse(id, doc)];
      });
    });

  query = async <Result>({ sql, params }: Query) => this.statement(sql).all(params) as Result[];

  write({ tables, log }: Changes): void {
    for (const { table, put, deleted } of tables) {
      const { upsert, remove, documents } = this.#statementsFor(table);
      for (const id of deleted) {
        remove.run(id);
        documents.forget(id);
      }
      for (const row of put) upsert.run(row.id, documents.write(row), ...table.valuesOf(row));
    }
    for (const { table, columns, rows } of insertionsOf(log)) {
      const insert = this.#inserts.get(table) ?? this.database.prepare(insertionInto(table, columns));
      this.#inserts.set(table, insert);
      for (const row of rows) insert.run(...row);
    }
  }

  statement(sql: string): Statement {
    const statement = this.#statements.get(sql) ?? this.database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #statementsFor(table: Table): TableStatements {
    const known = this.#tables.get(table);
    if (known) return known;
    const columns = ["doc", ...table.columns];
    const statements = {
      select: this.database.prepare<[string], string>(`SELECT doc FROM ${table.name} WHERE id = ?`).pluck(),
      documents: this.isWriter && table.isHot ? new RememberedDocuments() : PLAIN_DOCUMENTS,
      remove: this.database.prepare(`DELETE FROM ${table.name} WHERE id = ?`),
      upsert: this.database.prepare(
        `${insertionInto(table.name, ["id", ...columns])}
         ON CONFLICT (id) DO UPDATE SET ${table.changing.map((column) => `${column} = excluded.${column}`)}`,
      ),
    };
    this.#tables.set(table, statements);
    return statements;
  }
}
