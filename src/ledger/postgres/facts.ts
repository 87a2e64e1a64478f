import { hashJson } from "../../core/hash.js";
import { FACTS_TABLE } from "../store.js";
import type { Connection } from "./connection.js";

/** A standby shares the last three. A dump restored into the very same database still makes new tables. */
const FACTS = `SELECT name, value,
    system_identifier::text AS system, pg_database.oid AS database, '${FACTS_TABLE}'::regclass::oid AS facts
  FROM ${FACTS_TABLE}, pg_control_system(), pg_database WHERE datname = current_database()`;

/** What a database says of itself, in one round trip. */
export interface DatabaseFacts {
  version: number;
  ownIdentity: string;
  /**
   * The database that a ledger was moved to takes over the identity of the retired file. The fact that says so is
   * named after that one database, so it means nothing in a clone or a restored dump.
   */
  identity: string;
  isUnfinished: boolean;
  /** The attempt that last copied a ledger into it. */
  copy: string | undefined;
}

export async function factsOf(connection: Connection): Promise<DatabaseFacts> {
  const rows = await connection.run<{ name: string; value: string }>([FACTS]);
  const versionRow = rows.find(({ name }) => name === "version");
  if (!versionRow) throw new Error(`it is damaged: ${FACTS_TABLE} has no version`);
  const { name: _name, value: version, ...place } = versionRow;
  const values = new Map(rows.map(({ name, value }) => [name, value]));
  const ownIdentity = hashJson(["postgres", place]);
  return {
    version: Number(version),
    ownIdentity,
    identity: values.get(ownIdentity) ?? ownIdentity,
    isUnfinished: values.has("unfinished"),
    copy: values.get("copy"),
  };
}
