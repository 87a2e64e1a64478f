import { codeOf, messageOf } from "../../core/errors.js";
import { STORE_IDLE_LOCK_MS, STORE_LOCK_WAIT_MS, STORE_REPORT_MS } from "../../core/limits.js";
import { FACTS_TABLE } from "../store.js";
import type { PostgresAddress } from "./address.js";
import { Connection } from "./connection.js";
import { DURABILITY_ALONE, type Durability, obstacleOf, withStandby } from "./durability.js";
import { factsOf } from "./facts.js";
import { isCurrent, migrate } from "./migrate.js";

/** A session's own settings outrank the server's, the database's and the role's. */
const SETTINGS = `SET search_path = chio; SET synchronous_commit = on; SET client_encoding = 'UTF8'; SET jit = off;
  SET lock_timeout = ${STORE_LOCK_WAIT_MS}; SET idle_in_transaction_session_timeout = ${STORE_IDLE_LOCK_MS};
  SET statement_timeout = ${STORE_REPORT_MS}`;

const STANDING = `SELECT ${DURABILITY_ALONE}, pg_is_in_recovery() AS is_standby,
  current_setting('transaction_read_only')::boolean AS is_read_only, current_setting('server_encoding') AS encoding,
  to_regclass('${FACTS_TABLE}') IS NOT NULL AS has_facts`;

interface Standing extends Durability {
  is_standby: boolean;
  is_read_only: boolean;
  encoding: string;
  has_facts: boolean;
}

export interface Session {
  connection: Connection;
  identity: string;
  /** Whether a copy into the database has begun and not ended. */
  isUnfinished: boolean;
  /** Why the server could commit nothing when the session began. It could still be read. */
  obstacle: string | undefined;
  /** Whether its commits waited for no standby, when that was last asked. */
  isAlone: boolean;
}

interface Candidate extends Pick<Session, "connection" | "obstacle" | "isAlone"> {
  hasFacts: boolean;
}

/** Finds the primary among a URL's hosts, anew for each connection, so that a failover needs no restart. */
export class Primary {
  #servers: PostgresAddress["servers"];
  #identity: string | undefined;

  constructor({ servers }: PostgresAddress) {
    this.#servers = servers;
  }

  /** The first session creates or upgrades the tables. Later ones must find the same ledger. */
  async connect(): Promise<Session> {
    const { connection, obstacle, isAlone, hasFacts } = await this.#find();
    try {
      let facts = hasFacts ? await factsOf(connection) : undefined;
      if (!facts || !isCurrent(facts.version)) {
        if (this.#identity) throw new Error("the database no longer holds this ledger");
        if (obstacle) throw new Error(obstacle);
        await migrate(connection);
        facts = await factsOf(connection);
      }
      const { identity, isUnfinished } = facts;
      this.#identity ??= identity;
      if (identity !== this.#identity) throw new Error("the address now leads to another database; restart to use it");
      return { connection, identity, isUnfinished, obstacle, isAlone };
    } catch (error) {
      connection.abandon();
      throw error;
    }
  }

  /** A deposed primary that comes back has no standby, so one that can commit is preferred to it. */
  async #find(): Promise<Candidate> {
    const failures: string[] = [];
    let blocked: Candidate | undefined;
    for (const server of this.#servers) {
      try {
        const candidate = await examine(await Connection.open(server.url));
        await blocked?.connection.close();
        if (candidate.obstacle) {
          blocked = candidate;
        } else {
          this.#servers = [server, ...this.#servers.filter((other) => other !== server)];
          return candidate;
        }
      } catch (error) {
        // Failing to reach each of a name's addresses gives an error with only a code.
        const reason = messageOf(error) || codeOf(error);
        failures.push(this.#servers.length > 1 ? `${server.host}: ${reason}` : `${reason}`);
      }
    }
    if (blocked) return blocked;
    throw new Error(failures.join("; "));
  }
}

async function examine(connection: Connection): Promise<Candidate> {
  try {
    const standing = await withStandby(connection, await connection.one<Standing>([SETTINGS, STANDING]));
    if (standing.is_standby) throw new Error("the server is a standby; name the primary too, or promote it");
    if (standing.is_read_only) throw new Error("the database is read-only");
    // SQL_ASCII stores any bytes as they come.
    if (!["UTF8", "SQL_ASCII"].includes(standing.encoding)) {
      throw new Error(`the database's encoding is ${standing.encoding}; create it with ENCODING 'UTF8'`);
    }
    return {
      connection,
      obstacle: obstacleOf(standing),
      isAlone: standing.standby === "none",
      hasFacts: standing.has_facts,
    };
  } catch (error) {
    connection.abandon();
    throw error;
  }
}

/** A session that is opened when first needed, and again whenever it has been lost. */
export class Line {
  readonly #open: () => Promise<Session>;
  #session: Session | undefined;
  #opening: Promise<Session> | undefined;
  #isClosed = false;

  constructor(open: () => Promise<Session>) {
    this.#open = open;
  }

  async session(): Promise<Session> {
    if (this.#isClosed) throw new Error("it has been closed");
    if (this.#session && !this.#session.connection.isLost) return this.#session;
    this.#opening ??= this.#reopen();
    return this.#opening;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#opening?.catch(() => {});
    await this.#session?.connection.close();
  }

  async #reopen(): Promise<Session> {
    try {
      this.#session = await this.#open();
      return this.#session;
    } finally {
      this.#opening = undefined;
    }
  }
}
