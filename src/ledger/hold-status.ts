import { CURRENCY, formatAmount } from "../core/money.js";
import { resourceOf } from "../receipts/describe.js";
import { Abbreviation } from "./abbreviations.js";
import type { Ledger } from "./ledger.js";
import { slices } from "./pools/rows.js";
import { holdOfSlice, STILL_HOLDING } from "./pools/status.js";
import { countRows, listRows, type Stretch } from "./row-pages.js";
import { type Hold, holds } from "./rows.js";
import { orphanedHolds, sweep } from "./rules/recovery.js";
import type { Query } from "./store.js";
import { isoTime } from "./windows.js";

export interface HoldStatus {
  id: string;
  state: Hold["state"];
  agent: string;
  resource: string;
  currency: string;
  amount: string;
  request_id: string;
  taken_at: string;
}

/** Open and unknown holds, oldest first. An allocation's slice is an open one. */
export async function listHolds(
  ledger: Ledger,
  { state, ...stretch }: Stretch & { state?: Hold["state"] } = {},
): Promise<HoldStatus[]> {
  await recoverOrphans(ledger);
  const calls = await listRows(ledger, holds, statusOfHold, { condition: inState(state), ...stretch });
  if (state === "unknown") return calls;
  const lent = await listRows(ledger, slices, holdOfSlice, { condition: STILL_HOLDING, ...stretch });
  return [...calls, ...lent].sort((a, b) => (a.id < b.id ? -1 : 1)).slice(0, stretch.limit);
}

/** The length of that whole list as it is stored. It only reads, so it works while nothing can be committed. */
export async function countHolds(ledger: Ledger, state?: Hold["state"]): Promise<number> {
  const calls = await countRows(ledger, holds.name, inState(state));
  return state === "unknown" ? calls : calls + (await countRows(ledger, slices.name, STILL_HOLDING));
}

function inState(state: Hold["state"] | undefined): Query | undefined {
  return state && { sql: "state = ?", params: [state] };
}

interface Total {
  count: number;
  units: number;
}

/** The index gives its rows in this order, so they need no sorting. */
const TOTALS = "SELECT state, COUNT(*) AS count, SUM(exposure) AS units FROM holds GROUP BY lease, state";

export async function callHoldTotals(ledger: Ledger): Promise<Record<Hold["state"], Total>> {
  await recoverOrphans(ledger);
  const totals = { open: { count: 0, units: 0 }, unknown: { count: 0, units: 0 } };
  for (const { state, count, units } of await ledger.query<Total & Pick<Hold, "state">>({ sql: TOTALS, params: [] })) {
    totals[state].count += count;
    totals[state].units += units;
  }
  return totals;
}

/** Finds one hold by a prefix of its id, or of its call's receipt or request id. */
export async function findHold(ledger: Ledger, typed: string): Promise<HoldStatus> {
  const wanted = new Abbreviation("hold", typed);
  await recoverOrphans(ledger);
  const matches = await ledger.read(({ books }) => [
    ...books.select(holds, ...wanted.in("id")).map(statusOfHold),
    ...books.select(slices, ...wanted.in("id")).flatMap((slice) => (slice.held > 0 ? holdOfSlice(slice) : [])),
  ]);
  return wanted.among(matches, "open or unknown hold");
}

function statusOfHold({ id, state, agent, subject, exposure, metadata, atMs }: Hold): HoldStatus {
  return {
    id,
    state,
    agent,
    resource: resourceOf(subject),
    currency: CURRENCY,
    amount: formatAmount(exposure),
    request_id: metadata.receipt_context.request_id,
    taken_at: isoTime(atMs),
  };
}

/** With no gateway running, nothing else would notice that a process has died. */
export async function recoverOrphans(ledger: Ledger): Promise<void> {
  let orphanCount = (await ledger.read(orphanedHolds)).length;
  while (orphanCount > 0) orphanCount = await ledger.commit(sweep, null);
}
