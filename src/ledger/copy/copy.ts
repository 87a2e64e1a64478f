/**
 * Moves a ledger from SQLite to PostgreSQL in three commits: the verified copy, marked unfinished so that
 * nothing can use it; the source's retirement; the removal of that mark. So at most one of the two is
 * ever live, and after an interruption the same command starts again or takes the last step. That is why the
 * database can take over the source's identity, and with it any allocation that names the source.
 */

import { randomUUID } from "node:crypto";
import type { Database } from "better-sqlite3";
import { STORE_REPORT_MS } from "../../core/limits.js";
import { parseAddress } from "../postgres/address.js";
import type { Connection } from "../postgres/connection.js";
import { commit, DURABILITY, type Durability, obstacleOf } from "../postgres/durability.js";
import { type DatabaseFacts, factsOf } from "../postgres/facts.js";
import { beginLocked } from "../postgres/lock.js";
import { Primary } from "../postgres/primary.js";
import { postgresTables } from "../postgres/tables.js";
import { callInFlight } from "../schema.js";
import { openDatabase, whenUnlocked } from "../sqlite/database.js";
import { sqliteTables } from "../sqlite/tables.js";
import { FACTS_TABLE } from "../store.js";
import { type Counts, copyTables } from "./tables.js";

interface SourceFacts {
  /** Names one attempt, and starts with the source's identity. Both ends record it. */
  copy?: string;
  moved_to?: string;
}

/** Gives what was copied, or nothing if an earlier run had already done that. */
export async function moveToPostgres(path: string, url: string): Promise<Counts | undefined> {
  const address = parseAddress(url);
  const { connection, obstacle } = await new Primary(address).connect();
  try {
    if (obstacle) throw new Error(obstacle);
    const { copy, movedTo, counts } = await copyAndRetire(path, connection, address.shown);
    await inTransaction(connection, async (facts) => {
      if (facts.copy !== copy) throw new Error(`it was already moved, to the database that was then ${movedTo}`);
      await connection.run([`DELETE FROM ${FACTS_TABLE} WHERE name = 'unfinished'`]);
    });
    return counts;
  } finally {
    await connection.close();
  }
}

async function copyAndRetire(path: string, connection: Connection, destination: string) {
  const { database, identity } = await openDatabase(path);
  try {
    // From here to the retirement, no other process can add to the source.
    await whenUnlocked(() => database.exec("BEGIN IMMEDIATE"));
    const earlier = sourceFacts(database);
    if (earlier.moved_to) return { copy: earlier.copy, movedTo: earlier.moved_to };
    refuseIfServing(database);

    const copy = `${identity}:${randomUUID()}`;
    const counts = await inTransaction(connection, async (facts) => {
      await makeRoom(connection, facts, identity);
      const text = `INSERT INTO ${FACTS_TABLE} VALUES ('copy', $1), ('unfinished', 'yes'), ($2, $3)`;
      await connection.run([{ text, values: [copy, facts.ownIdentity, identity] }]);
      const target = postgresTables(connection);
      const copied = await copyTables(sqliteTables(database), target);
      // Until the server got round to it, queries would be planned for empty tables.
      await connection.run([`ANALYZE ${await target.names()}`], STORE_REPORT_MS);
      return copied;
    });
    database.prepare(`INSERT INTO ${FACTS_TABLE} VALUES ('copy', ?), ('moved_to', ?)`).run(copy, destination);
    database.exec("COMMIT");
    return { copy, movedTo: destination, counts };
  } finally {
    database.close();
  }
}

/** A gateway could record the cost of such a call in neither store. */
function refuseIfServing(database: Database): void {
  if (database.prepare(callInFlight()).get()) throw new Error("calls are in flight; stop the gateways first");
}

/** Only this source's own unfinished copy is ever deleted. */
async function makeRoom(
  connection: Connection,
  { copy, isUnfinished }: DatabaseFacts,
  sourceIdentity: string,
): Promise<void> {
  const tables = await postgresTables(connection).names();
  if (isUnfinished && copy?.startsWith(sourceIdentity)) {
    await connection.run([`TRUNCATE ${tables}`, `DELETE FROM ${FACTS_TABLE} WHERE name <> 'version'`]);
  }
  const anyRow = tables.map((table) => `(SELECT FROM ${table} LIMIT 1)`).join(" UNION ALL ");
  if ((await connection.run([anyRow])).length > 0)
    throw new Error("the database already holds a ledger; use an empty one");
}

/** On failure the connection is closed, which rolls back. */
async function inTransaction<Result>(
  connection: Connection,
  work: (facts: DatabaseFacts) => Promise<Result>,
): Promise<Result> {
  const durability = await beginLocked<Durability>(connection, `SELECT ${DURABILITY}`);
  const obstacle = obstacleOf(durability);
  if (obstacle) throw new Error(obstacle);
  const result = await work(await factsOf(connection));
  await commit(connection, durability, []);
  return result;
}

function sourceFacts(database: Database): SourceFacts {
  return Object.fromEntries(
    database.prepare<[], [string, string]>(`SELECT name, value FROM ${FACTS_TABLE}`).raw().all(),
  );
}
