import { codeOf } from "../../core/errors.js";
import { STORE_IDLE_LOCK_MS } from "../../core/limits.js";
import type { Connection, Statement } from "./connection.js";

/** "chio" in ASCII. Advisory locks belong to one database. */
const LOCK = 0x6368696f;
const LOCK_NOT_AVAILABLE = "55P03";

/** Under this isolation level, each later statement sees all that the lock's last holder committed. */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(${LOCK})`;

/** The server's own time-out for an idle transaction misses a client that stops halfway through a statement or a reply. */
const EVICT_SILENT_HOLDER = `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'advisory' AND granted AND classid = 0 AND objid = ${LOCK} AND datname = current_database()
    AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '${STORE_IDLE_LOCK_MS} ms'`;

/** Begins a transaction under the ledger's one write lock, and gives the one row of `first`, in one round trip. */
export async function beginLocked<Result>(connection: Connection, first: Statement): Promise<Result> {
  try {
    return await connection.one<Result>([BEGIN, first]);
  } catch (error) {
    if (codeOf(error) !== LOCK_NOT_AVAILABLE) throw error;
    await connection.run(["ROLLBACK", EVICT_SILENT_HOLDER]);
    throw new Error("another process is keeping its write lock");
  }
}
