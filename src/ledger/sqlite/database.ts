import { randomUUID } from "node:crypto";
import { closeSync, existsSync, mkdirSync, openSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Database, Options } from "better-sqlite3";
import { uptimeMs } from "../../core/clock.js";
import { codeOf } from "../../core/errors.js";
import { hashJson } from "../../core/hash.js";
import { STORE_LOCK_WAIT_MS, WAL_CHECKPOINT_BYTES } from "../../core/limits.js";
import { callInFlight, migrations, OLDER_PROCESS, refuseNewerSchema } from "../schema.js";
import { FACTS_TABLE } from "../store.js";

/** The driver is loaded here, so that a process on PostgreSQL goes without. */
export function connect(path: string, options?: Options): Database {
  const Sqlite: typeof import("better-sqlite3") = createRequire(import.meta.url)("better-sqlite3");
  return new Sqlite(path, options);
}

const MIGRATIONS = migrations({ text: "TEXT", sequence: "INTEGER PRIMARY KEY", bytes: "BLOB", json: "doc" });

/** Opens a ledger's file for durable writing, and creates or upgrades its tables. */
export async function openDatabase(path: string): Promise<{ database: Database; identity: string }> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // SQLite gives its journal files this file's mode. An existing file is left alone, since closing
  // any descriptor of it would drop the locks that this process holds.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));

  // SQLite's own wait for a lock would block the thread, and backs off so far that a busy process starves the rest.
  const database = connect(path, { timeout: 0 });
  try {
    await whenUnlocked(() => prepare(database));
    return { database, identity: await whenUnlocked(() => identityOf(database)) };
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Gives a check that throws once the ledger has moved to another store, as it may while a process has it open. */
export function retirementCheck(database: Database): () => void {
  const destination = database.prepare(`SELECT value FROM ${FACTS_TABLE} WHERE name = 'moved_to'`).pluck();
  return () => {
    const movedTo = destination.get();
    if (movedTo)
      throw new Error(`it was moved to ${movedTo}; set store in chio.yaml to that URL with its login, and restart`);
  };
}

function prepare(database: Database): void {
  // A call changes a few bytes on each of fifteen pages, and waits for them whole. This takes effect only in a new file.
  database.pragma("page_size = 2048");
  database.pragma("journal_mode = WAL");
  const pageBytes = Number(database.pragma("page_size", { simple: true }));
  database.pragma(`wal_autocheckpoint = ${WAL_CHECKPOINT_BYTES / pageBytes}`);
  // Commits write at the ends of a few trees, so a larger cache would only keep receipts that nobody reads again.
  database.pragma("cache_size = -2000");
  database.pragma("synchronous = FULL");
  // Without this, macOS reports a sync while the data is still in the drive's cache.
  database.pragma("fullfsync = ON");
  const version = () => Number(database.pragma("user_version", { simple: true }));
  if (version() === MIGRATIONS.length) return;
  const migrate = database.transaction(() => {
    refuseNewerSchema(version(), MIGRATIONS.length);
    const isUpgrade = version() > 0 && version() < MIGRATIONS.length;
    if (isUpgrade && database.prepare(callInFlight()).get()) throw new Error(OLDER_PROCESS);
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

export function insertionInto(table: string, columns: readonly string[]): string {
  return `INSERT INTO ${table} (${columns}) VALUES (${columns.map(() => "?")})`;
}

export async function whenUnlocked<Result>(attempt: () => Result): Promise<Result> {
  const deadline = uptimeMs() + STORE_LOCK_WAIT_MS;
  for (;;) {
    try {
      return attempt();
    } catch (error) {
      if (!codeOf(error)?.startsWith("SQLITE_BUSY") || uptimeMs() > deadline) throw error;
      await sleep(1);
    }
  }
}
