import { STORE_REPORT_MS } from "../../core/limits.js";
import { callInFlight, migrations, OLDER_PROCESS, refuseNewerSchema } from "../schema.js";
import { FACTS_TABLE } from "../store.js";
import type { Connection } from "./connection.js";
import { factsOf } from "./facts.js";
import { beginLocked } from "./lock.js";

const MIGRATIONS = migrations({
  text: 'TEXT COLLATE "C"',
  sequence: "BIGINT PRIMARY KEY",
  bytes: "BYTEA",
  // PostgreSQL reads no member of a document that has the escape of NUL or of half a character anywhere in it.
  json: "replace(doc, chr(92) || 'u', chr(92) || 't')::json",
});

const PRESENCE = `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'chio') AS has_schema,
  EXISTS (SELECT FROM pg_tables WHERE schemaname = 'chio' AND tablename = '${FACTS_TABLE}') AS has_facts`;

interface Presence {
  has_schema: boolean;
  has_facts: boolean;
}

const CREATE_FACTS = `CREATE TABLE ${FACTS_TABLE} (name TEXT PRIMARY KEY, value TEXT NOT NULL);
  INSERT INTO ${FACTS_TABLE} VALUES ('version', '0')`;

/** PostgreSQL would otherwise compress each large hold or block of receipts, while the lock is held. */
const STORE_ROWS_WHOLE = `DO $$ DECLARE name TEXT; BEGIN
  FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'chio' LOOP
    EXECUTE format('ALTER TABLE %I SET (toast_tuple_target = 8160)', name);
  END LOOP; END $$`;

export function isCurrent(version: number): boolean {
  refuseNewerSchema(version, MIGRATIONS.length);
  return version === MIGRATIONS.length;
}

/** One transaction under the write lock, so of several nodes that start together, one does it all. */
export async function migrate(connection: Connection): Promise<void> {
  const presence = await beginLocked<Presence>(connection, PRESENCE);
  const version = presence.has_facts ? (await factsOf(connection)).version : 0;
  const due = isCurrent(version) ? [] : MIGRATIONS.slice(version);
  const isUpgrade = presence.has_facts && due.length > 0;
  if (isUpgrade && (await connection.run([callInFlight()])).length > 0) throw new Error(OLDER_PROCESS);
  const steps = [
    // A role that was given the schema may lack the right to create one, even with IF NOT EXISTS.
    ...(presence.has_schema ? [] : ["CREATE SCHEMA chio"]),
    ...(presence.has_facts ? [] : [CREATE_FACTS]),
    ...due,
    STORE_ROWS_WHOLE,
    `UPDATE ${FACTS_TABLE} SET value = '${MIGRATIONS.length}' WHERE name = 'version'`,
  ];
  await connection.run([...(due.length > 0 ? steps : []), "COMMIT"], STORE_REPORT_MS);
}
