import { STORE_REPORT_MS } from "../../core/limits.js";
import { FACTS_TABLE, type Store, type Transaction } from "../store.js";
import { parseAddress } from "./address.js";
import type { Statement } from "./connection.js";
import { commit, DURABILITY, type Durability, guaranteeOf, obstacleOf } from "./durability.js";
import { beginLocked } from "./lock.js";
import { Line, Primary, type Session } from "./primary.js";
import { prepared, readerOver, writing } from "./statements.js";

/** A plan that was made while a table was small would go on scanning it whole as it grows. */
const WRITER_SETTINGS = "SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan";

const IS_UNFINISHED = `EXISTS (SELECT FROM ${FACTS_TABLE} WHERE name = 'unfinished') AS is_unfinished`;
const UNFINISHED = "a copy into it was interrupted; run chio store copy again";

const OPENING = prepared(
  `SELECT floor(date_part('epoch', clock_timestamp()) * 1000) AS now_ms, ${DURABILITY}, ${IS_UNFINISHED}`,
);

interface Opening extends Durability {
  now_ms: number;
  is_unfinished: boolean;
}

export async function openPostgresStore(url: string): Promise<Store> {
  const primary = new Primary(parseAddress(url));
  // A long report must delay neither a key's look-up nor a commit, so each has its own connection.
  const lookups = new Line(() => primary.connect());
  const reports = new Line(() => primary.connect());
  const writes = new Line(async () => {
    const session = await primary.connect();
    await session.connection.run([WRITER_SETTINGS]);
    return session;
  });

  const { connection, identity } = await lookups.session();
  if ((await connection.one<Pick<Opening, "is_unfinished">>([`SELECT ${IS_UNFINISHED}`])).is_unfinished) {
    await lookups.close();
    throw new Error(UNFINISHED);
  }
  return {
    ...readerOver(
      async (statement) => (await lookups.session()).connection.run([statement]),
      async (statement) => (await reports.session()).connection.run([statement], STORE_REPORT_MS),
    ),
    identity: async () => identity,
    async begin() {
      const session = await writes.session();
      try {
        return transactionOn(session, await open(session));
      } catch (error) {
        // The next session looks for the primary afresh.
        session.connection.abandon();
        throw error;
      }
    },
    async close() {
      await Promise.all([lookups, reports, writes].map((line) => line.close()));
    },
  };
}

async function open({ connection, obstacle }: Session): Promise<Opening> {
  // A commit that is waiting for a lost standby keeps the lock, so asking for it would only delay the refusal.
  if (obstacle) throw new Error(obstacle);
  const opening = await beginLocked<Opening>(connection, OPENING);
  const reason = opening.is_unfinished ? UNFINISHED : obstacleOf(opening);
  if (reason) throw new Error(reason);
  return opening;
}

function transactionOn({ connection, identity }: Session, opening: Opening): Transaction {
  /** Writes travel with the next statement that needs an answer. */
  const unsent: Statement[] = [];
  let isCommitted = false;

  /** After a failed statement, PostgreSQL would answer COMMIT by rolling back, and report no error. */
  const abandonAndThrow = (error: unknown): never => {
    connection.abandon();
    throw error;
  };
  return {
    nowMs: opening.now_ms,
    guarantee: guaranteeOf(opening),
    identity,
    ...readerOver(<Result>(statement: Statement) =>
      connection.run<Result>([...unsent.splice(0), statement]).catch(abandonAndThrow),
    ),
    async write(changes) {
      unsent.push(...writing(changes));
    },
    async commit(changes) {
      await commit(connection, opening, [...unsent.splice(0), ...writing(changes)]).catch(abandonAndThrow);
      isCommitted = true;
    },
    async rollback() {
      if (!isCommitted) await connection.run(["ROLLBACK"]).catch(() => connection.abandon());
    },
  };
}
