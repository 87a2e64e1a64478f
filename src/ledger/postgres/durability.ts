import { setTimeout as sleep } from "node:timers/promises";
import { uptimeMs } from "../../core/clock.js";
import { STORE_ANSWER_MS } from "../../core/limits.js";
import type { GuaranteeLevel } from "../../receipts/guarantee.js";
import { FACTS_TABLE } from "../store.js";
import type { Connection, Statement } from "./connection.js";
import { prepared } from "./statements.js";

/** What the server says will stand behind a commit. */
export interface Durability {
  is_synced: boolean;
  /** `hidden` when commits wait for a standby that this role may not see. */
  standby: "none" | "present" | "hidden" | "missing";
}

const IS_SYNCED = "current_setting('fsync')::boolean AS is_synced";
const IS_ALONE = "current_setting('synchronous_standby_names') = ''";
const SYNCHRONOUS = "pg_stat_replication WHERE state = 'streaming' AND sync_state IN ('sync', 'quorum')";

/** The columns of a `Durability`. */
export const DURABILITY = `${IS_SYNCED},
  CASE WHEN ${IS_ALONE} THEN 'none'
    WHEN EXISTS (SELECT FROM ${SYNCHRONOUS}) THEN 'present'
    WHEN EXISTS (SELECT FROM pg_stat_replication WHERE state IS NULL) THEN 'hidden'
    ELSE 'missing' END AS standby`;

/** The same where commits wait for no standby, with a null `standby` elsewhere. It is many times quicker to plan. */
export const DURABILITY_ALONE = `${IS_SYNCED}, CASE WHEN ${IS_ALONE} THEN 'none' END AS standby`;

/** Completes a row that has the columns of `DURABILITY_ALONE`. */
export async function withStandby<Row extends Durability>(connection: Connection, row: Row): Promise<Row> {
  return row.standby ? row : { ...row, ...(await connection.one<Durability>([`SELECT ${DURABILITY}`])) };
}

/** Why nothing may be committed, if so. */
export function obstacleOf({ is_synced, standby }: Durability): string | undefined {
  if (!is_synced) return "the database runs with fsync off, so a crash could lose holds; turn fsync on";
  if (standby !== "missing") return undefined;
  return "no synchronous standby is connected; bring one back, or clear synchronous_standby_names to go on without";
}

export function guaranteeOf({ standby }: Durability): GuaranteeLevel {
  return standby === "present" ? "ha_linearizable" : "single_node_atomic";
}

/** A transaction that writes nothing waits for no standby, yet its answers may rest on a commit that none has. */
const TOUCH = prepared(`UPDATE ${FACTS_TABLE} SET value = value WHERE name = 'version'`);

const PROGRESS = prepared(`SELECT target::text, (SELECT bool_or(flush_lsn >= target) FROM ${SYNCHRONOUS}) AS has_arrived
  FROM COALESCE($1::pg_lsn, pg_current_wal_flush_lsn()) AS target`);

interface Progress {
  target: string;
  /** Null when there is no synchronous standby. */
  has_arrived: boolean | null;
}

/** Sends the last writes and commits. It resolves only once all that `guaranteeOf` promised is so. */
export async function commit(connection: Connection, { standby }: Durability, writes: Statement[]): Promise<void> {
  if (standby === "present") await commitToStandby(connection, writes);
  else await connection.run([...writes, "COMMIT"]);
}

/**
 * Commits, and sees for itself that a synchronous standby has the commit on disk. PostgreSQL also reports
 * success when its wait for the standby was cancelled, or the setting was cleared meanwhile.
 */
async function commitToStandby(connection: Connection, writes: Statement[]): Promise<void> {
  const deadline = uptimeMs() + STORE_ANSWER_MS;
  const progressTo = (target: string | null) => ({ ...PROGRESS, values: [target] });
  let progress = await connection.one<Progress>([
    ...(writes.length > 0 ? writes : [TOUCH]),
    "COMMIT",
    progressTo(null),
  ]);
  // The position can lie beyond this commit, in another's that is still on its way.
  while (progress.has_arrived === false && uptimeMs() < deadline) {
    await sleep(1);
    progress = await connection.one<Progress>([progressTo(progress.target)]);
  }
  if (!progress.has_arrived) throw new Error("no synchronous standby confirmed the commit");
}
