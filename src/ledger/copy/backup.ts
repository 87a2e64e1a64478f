import { randomUUID } from "node:crypto";
import { closeSync, fsyncSync, linkSync, openSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { isPostgresUrl, parseAddress } from "../postgres/address.js";
import { connect, openDatabase, retirementCheck } from "../sqlite/database.js";
import { sqliteTables } from "../sqlite/tables.js";
import { FACTS_TABLE } from "../store.js";
import { copyTables } from "./tables.js";

/**
 * Writes the ledger, as it stood at one moment, to a new SQLite file, without holding up any writer.
 * The file appears whole or not at all. Gives the number of receipts in it.
 */
export async function backUp(location: string, path: string): Promise<number> {
  const draft = `${path}.${randomUUID()}.partial`;
  try {
    writeFileSync(draft, "", { mode: 0o600, flag: "wx" });
    await (isPostgresUrl(location) ? snapshotPostgres : snapshotSqlite)(location, draft);
    const receipts = seal(draft);
    sync(draft, "r+");
    linkSync(draft, path);
    if (process.platform !== "win32") sync(dirname(path), "r");
    return receipts;
  } finally {
    for (const suffix of ["", "-journal", "-wal", "-shm"]) rmSync(draft + suffix, { force: true });
  }
}

async function snapshotSqlite(source: string, draft: string): Promise<void> {
  const { database } = await openDatabase(source);
  try {
    retirementCheck(database)();
    database.prepare("VACUUM INTO ?").run(draft);
  } finally {
    database.close();
  }
}

async function snapshotPostgres(url: string, draft: string): Promise<void> {
  const [{ Primary }, { postgresTables }] = await Promise.all([
    import("../postgres/primary.js"),
    import("../postgres/tables.js"),
  ]);
  const { database } = await openDatabase(draft);
  try {
    database.pragma("journal_mode = DELETE");
    const { connection } = await new Primary(parseAddress(url)).connect();
    try {
      // This transaction holds no lock, and is idle for as long as a table takes to check.
      await connection.run([
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0",
      ]);
      database.exec("BEGIN");
      await copyTables(postgresTables(connection), sqliteTables(database));
      database.exec("COMMIT");
    } finally {
      await connection.close();
    }
  } finally {
    database.close();
  }
}

/** Without the facts of its source, each restoration of the file is a store with an identity of its own. */
function seal(draft: string): number {
  const database = connect(draft);
  try {
    database.exec(`DELETE FROM ${FACTS_TABLE}`);
    if (database.pragma("quick_check", { simple: true }) !== "ok") throw new Error("the copy failed SQLite's check");
    const receipts = Number(database.prepare("SELECT count(*) FROM receipts").pluck().get());
    // Every ledger begins with a receipt, and a backup of the wrong place must not pass for a good one.
    if (receipts === 0) throw new Error("it is empty");
    return receipts;
  } finally {
    database.close();
  }
}

function sync(path: string, flags: string): void {
  const descriptor = openSync(path, flags);
  fsyncSync(descriptor);
  closeSync(descriptor);
}
