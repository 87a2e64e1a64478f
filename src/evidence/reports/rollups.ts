import { hashJson } from "../../core/hash.js";
import { catchUp, type Follower, type LogRange } from "../../ledger/follower.js";
import type { Ledger } from "../../ledger/ledger.js";
import { receiptIdOfHold } from "../../ledger/rules/log.js";
import { defineTable } from "../../ledger/store.js";
import { SLOT_MS, slotStart, windowAt } from "../../ledger/windows.js";
import type { Receipt } from "../../receipts/receipt.js";

export interface Counts {
  spent: number;
  calls: number;
  refused: number;
}

/** What was called, and under which config, since a model's name can be given another meaning later. */
interface Source {
  resource: string;
  /** Empty for a call that named none. */
  session: string;
  policy_hash: string;
}

interface Posting extends Counts, Source {
  start_ms: number;
  agent: string;
}

/** The sum of like receipts over a quarter of an hour or a day. It can always be made again from the log. */
interface Rollup extends Posting {
  id: string;
  series: string;
}

const COLUMNS = [
  "series",
  "start_ms",
  "agent",
  "resource",
  "session",
  "policy_hash",
  "spent",
  "calls",
  "refused",
] as const;
const rollups = defineTable<Rollup>(
  "rollups",
  Object.fromEntries(COLUMNS.map((column) => [column, (row: Rollup) => row[column]])),
);

/** `bill` is by quarter hour too, but without agents or sessions, which a provider knows nothing of. */
export type Grain = "quarter" | "day" | "bill";

export function seriesOf(timezone: string, grain: Grain): string {
  return `${timezone} ${grain}`;
}

export const NO_COUNTS: Counts = { spent: 0, calls: 0, refused: 0 };

export function addCounts<Sum extends Counts>(sum: Sum, { spent, calls, refused }: Counts): Sum {
  return { ...sum, spent: sum.spent + spent, calls: sum.calls + calls, refused: sum.refused + refused };
}

export function updateRollups(ledger: Ledger, timezone: string, signal?: AbortSignal): Promise<void> {
  return catchUp(ledger, rollupFollower(ledger, timezone), signal);
}

/** Days depend on the time zone, so each zone has rollups and a cursor of its own. */
function rollupFollower(ledger: Ledger, timezone: string): Follower<Rollup[]> {
  return {
    name: `rollups ${timezone}`,
    async read(range) {
      const postings = [...(await callsIn(ledger, range)), ...(await adjustmentsIn(ledger, range))];
      return rollUp(postings, timezone);
    },
    apply({ books }, additions) {
      for (const { id } of additions) books.want(rollups, id);
      for (const addition of additions) {
        const before = books.get(rollups, addition.id);
        books.put(rollups, before ? addCounts(before, addition) : addition);
      }
    },
  };
}

function rollUp(postings: Posting[], timezone: string): Rollup[] {
  const sums = new Map<string, Rollup>();
  const add = (grain: Grain, posting: Posting) => {
    const { start_ms, agent, resource, session, policy_hash } = posting;
    const series = seriesOf(timezone, grain);
    // Together, the names can be longer than PostgreSQL will index.
    const id = `${series} ${start_ms} ${hashJson([agent, resource, session, policy_hash]).slice(0, 32)}`;
    const before = sums.get(id);
    sums.set(id, before ? addCounts(before, posting) : { ...posting, id, series });
  };
  for (const posting of postings) {
    add("quarter", posting);
    add("day", { ...posting, start_ms: windowAt(posting.start_ms, "day", timezone).startMs });
    add("bill", { ...posting, agent: "", session: "" });
  }
  return [...sums.values()];
}

const IS_DECISION = "outcome IN ('allow', 'deny', 'cancelled', 'incomplete')";
const SOURCE = "resource, COALESCE(session, '') AS session, policy_hash";

const CALLS = `SELECT counted_at / ${SLOT_MS / 1000} * ${SLOT_MS} AS start_ms, agent, ${SOURCE},
    SUM(spent) AS spent, SUM(calls) AS calls, SUM(CASE WHEN outcome = 'deny' THEN 1 ELSE 0 END) AS refused
  FROM receipts
  WHERE seq > ? AND seq <= ? AND agent || '' IS NOT NULL AND ${IS_DECISION} AND (calls > 0 OR spent <> 0 OR outcome = 'deny')
  GROUP BY 1, 2, 3, 4, 5`;

function callsIn(ledger: Ledger, { after, through }: LogRange): Promise<Posting[]> {
  return ledger.query({ sql: CALLS, params: [after, through] });
}

const ADJUSTMENTS = `SELECT counted_at, COALESCE(agent, '') AS agent, ${SOURCE}, spent, json FROM receipts
  WHERE seq > ? AND seq <= ? AND outcome <> 'allow' AND outcome IN ('observed', 'evaluated', 'dropped') AND spent <> 0`;

/** An overrun, a correction or a settled hold belongs to the call that it adjusts. */
async function adjustmentsIn(ledger: Ledger, { after, through }: LogRange): Promise<Posting[]> {
  type Adjustment = Source & { counted_at: number; agent: string; spent: number; json: string };
  const postings: Posting[] = [];
  for (const { counted_at, json, ...own } of await ledger.query<Adjustment>({
    sql: ADJUSTMENTS,
    params: [after, through],
  })) {
    const holdId = (JSON.parse(json) as Receipt).metadata?.ledger_event?.hold_id;
    const call = holdId === undefined ? undefined : await sourceOfHold(ledger, holdId, counted_at);
    postings.push({ ...own, ...call, start_ms: slotStart(counted_at * 1000), calls: 0, refused: 0 });
  }
  return postings;
}

async function sourceOfHold(ledger: Ledger, holdId: string, takenAt: number): Promise<Source | undefined> {
  const byId = { sql: `SELECT ${SOURCE} FROM receipts WHERE short_id = ?`, params: [receiptIdOfHold(holdId)] };
  // A call that its caller ran and never reconciled has only the receipt that came with its hold.
  const reservation = {
    sql: `SELECT ${SOURCE} FROM receipts WHERE at = ? AND outcome = 'allow' AND calls = 0 AND json LIKE ? LIMIT 1`,
    params: [takenAt, `%"reserved_hold_id":"${holdId}"%`],
  };
  return (await ledger.query<Source>(byId))[0] ?? (await ledger.query<Source>(reservation))[0];
}
