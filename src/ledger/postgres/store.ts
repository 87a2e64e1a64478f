import { STORE_REPORT_MS } from "../../core/limits.js";
import { FACTS_TABLE, type Store, type Transaction } from "../store.js";
import { takingTurns } from "../taking-turns.js";
import { parseAddress } from "./address.js";
import type { Statement } from "./connection.js";
import {
  commit,
  DURABILITY,
  DURABILITY_ALONE,
  type Durability,
  guaranteeOf,
  obstacleOf,
  withStandby,
} from "./durability.js";
import { beginLocked } from "./lock.js";
import { Line, Primary, type Session } from "./primary.js";
import { prepared, readerOver, writing } from "./statements.js";

/** A plan that was made while a table was small would go on scanning it whole as it grows. */
const WRITER_SETTINGS = "SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan";

const UNFINISHED = "a copy into it was interrupted; run chio store copy again";

const openingWith = (durability: string) =>
  prepared(`SELECT floor(date_part('epoch', clock_timestamp()) * 1000) AS now_ms, ${durability},
    EXISTS (SELECT FROM ${FACTS_TABLE} WHERE name = 'unfinished') AS is_unfinished`);
const [OPENING, OPENING_ALONE] = [openingWith(DURABILITY), openingWith(DURABILITY_ALONE)];

interface Opening extends Durability {
  now_ms: number;
  is_unfinished: boolean;
}

/** A process that `isBrief` does one thing at a time, and a second connection would take longer than that thing. */
export async function openPostgresStore(url: string, isBrief = false): Promise<Store> {
  const primary = new Primary(parseAddress(url));
  const connect = () => primary.connect();
  const connectWriter = async () => {
    const session = await connect();
    await session.connection.run([WRITER_SETTINGS]);
    return session;
  };
  // A long report must delay neither a key's look-up nor a commit, so each has its own connection.
  const lookups = new Line(connect);
  const reports = isBrief ? lookups : new Line(connect);
  const writes = isBrief ? lookups : new Line(connectWriter);

  const { identity, isUnfinished } = await lookups.session();
  if (isUnfinished) {
    await lookups.close();
    throw new Error(UNFINISHED);
  }
  const store: Store = {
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
      await Promise.all([...new Set([lookups, reports, writes])].map((line) => line.close()));
    },
  };
  return isBrief ? takingTurns(store) : store;
}

async function open(session: Session): Promise<Opening> {
  const { connection, obstacle, isAlone } = session;
  // A commit that is waiting for a lost standby keeps the lock, so asking for it would only delay the refusal.
  if (obstacle) throw new Error(obstacle);
  const opening = await withStandby(
    connection,
    await beginLocked<Opening>(connection, isAlone ? OPENING_ALONE : OPENING),
  );
  session.isAlone = opening.standby === "none";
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
