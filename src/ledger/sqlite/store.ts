import { randomUUID } from "node:crypto";
import { closeSync, existsSync, mkdirSync, openSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Database, Statement } from "better-sqlite3";
import { codeOf } from "../../core/errors.js";
import { hashJson } from "../../core/hash.js";
import { STORE_LOCK_WAIT_MS } from "../../core/limits.js";
import { migrations, refuseNewerSchema } from "../schema.js";
import {
  type Changes,
  FACTS_TABLE,
  LOG_COLUMNS,
  type Query,
  type Reader,
  type Row,
  type Store,
  type Table,
} from "../store.js";

const Sqlite: typeof import("better-sqlite3") = createRequire(import.meta.url)("better-sqlite3");

const MIGRATIONS = migrations({ text: "TEXT", sequence: "INTEGER PRIMARY KEY" });

export async function openSqliteStore(path: string): Promise<Store> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // SQLite gives its journal files this file's mode. An existing file is left alone, since closing
  // any descriptor of it would drop the locks that this process holds.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));

  // SQLite's own wait for a lock would block the thread, and backs off so far that a busy process starves the rest.
  const writer = new Connection(new Sqlite(path, { timeout: 0 }));
  let identity: string;
  try {
    await whenUnlocked(() => prepare(writer.database));
    identity = await whenUnlocked(() => identityOf(writer.database));
  } catch (error) {
    writer.database.close();
    throw error;
  }
  const reader = new Connection(new Sqlite(path, { timeout: STORE_LOCK_WAIT_MS }));
  reader.database.pragma("query_only = ON");

  return {
    read: reader.read,
    query: reader.query,
    identity: async () => identity,
    async begin() {
      await whenUnlocked(() => writer.statement("BEGIN IMMEDIATE").run());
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
        async rollback() {
          // After a full disk or an I/O error, SQLite has already rolled back.
          if (writer.database.inTransaction) writer.statement("ROLLBACK").run();
        },
      };
    },
    async close() {
      reader.database.close();
      writer.database.close();
    },
  };
}

function prepare(database: Database): void {
  database.pragma("journal_mode = WAL");
  database.pragma("synchronous = FULL");
  // Without this, macOS reports a sync while the data is still in the drive's cache.
  database.pragma("fullfsync = ON");
  const version = () => Number(database.pragma("user_version", { simple: true }));
  if (version() === MIGRATIONS.length) return;
  const migrate = database.transaction(() => {
    refuseNewerSchema(version(), MIGRATIONS.length);
    for (const migration of MIGRATIONS.slice(version())) database.exec(migration);
    database.pragma(`user_version = ${MIGRATIONS.length}`);
  });
  migrate.immediate();
}

/**
 * The file tells a copy from its original. A backup may be written over that very file, so it lacks
 * the mark, and gets a new one each time that it is restored.
 */
function identityOf(database: Database): string {
  database.exec(`CREATE TABLE IF NOT EXISTS ${FACTS_TABLE} (name TEXT PRIMARY KEY, value TEXT NOT NULL)`);
  const mark = database.prepare<[], string>(`SELECT value FROM ${FACTS_TABLE} WHERE name = 'mark'`).pluck();
  if (!mark.get()) database.prepare(`INSERT OR IGNORE INTO ${FACTS_TABLE} VALUES ('mark', ?)`).run(randomUUID());
  const { ino, birthtimeNs } = statSync(database.name, { bigint: true });
  return hashJson(["sqlite", `${ino}`, `${birthtimeNs}`, `${mark.get()}`]);
}

async function whenUnlocked<Result>(attempt: () => Result): Promise<Result> {
  const deadline = performance.now() + STORE_LOCK_WAIT_MS;
  for (;;) {
    try {
      return attempt();
    } catch (error) {
      if (!codeOf(error)?.startsWith("SQLITE_BUSY") || performance.now() > deadline) throw error;
      await sleep(1);
    }
  }
}

interface TableStatements {
  select: Statement<[string], string>;
  upsert: Statement;
  remove: Statement;
}

const APPEND = `INSERT INTO receipts (${LOG_COLUMNS}) VALUES (${LOG_COLUMNS.map(() => "?")})`;

class Connection implements Reader {
  readonly #statements = new Map<string, Statement>();
  readonly #tables = new Map<Table, TableStatements>();

  constructor(readonly database: Database) {}

  read = async (wanted: [Table, string[]][]): Promise<Row[][]> =>
    wanted.map(([table, ids]) => {
      const { select } = this.#statementsFor(table);
      return ids.flatMap((id) => {
        const doc = select.get(id);
        return doc === undefined ? [] : [JSON.parse(doc)];
      });
    });

  query = async <Result>({ sql, params }: Query) => this.statement(sql).all(params) as Result[];

  write({ tables, log }: Changes): void {
    for (const { table, put, deleted } of tables) {
      const { upsert, remove } = this.#statementsFor(table);
      for (const id of deleted) remove.run(id);
      for (const row of put) upsert.run(row.id, JSON.stringify(row), table.valuesOf(row));
    }
    for (const entry of log) this.statement(APPEND).run(LOG_COLUMNS.map((column) => entry[column]));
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
      remove: this.database.prepare(`DELETE FROM ${table.name} WHERE id = ?`),
      upsert: this.database.prepare(
        `INSERT INTO ${table.name} (id, ${columns}) VALUES (?, ${columns.map(() => "?")})
         ON CONFLICT (id) DO UPDATE SET ${columns.map((column) => `${column} = excluded.${column}`)}`,
      ),
    };
    this.#tables.set(table, statements);
    return statements;
  }
}
