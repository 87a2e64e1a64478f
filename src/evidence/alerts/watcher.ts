import { formatResource, KERNEL_SERVER } from "../../core/resource.js";
import { type Follower, type LogRange, unreadRange } from "../../ledger/follower.js";
import type { Ledger } from "../../ledger/ledger.js";
import type { Context } from "../../ledger/operation.js";
import { policies } from "../../ledger/rows.js";
import { headOf } from "../../ledger/rules/log.js";
import { SLOT_MS } from "../../ledger/windows.js";
import type { Receipt } from "../../receipts/receipt.js";
import { ALERTING_EVENTS, noticeOf } from "./notices.js";
import { enqueue } from "./outbox.js";
import { type Activity, budgetRefused, type Notice, thresholdsReached } from "./thresholds.js";

const NAME = "alerts";

interface Findings {
  range: LogRange;
  spenders: Activity[];
  receipts: Receipt[];
}

/** Turns receipts into alerts. An alert is queued in the commit that moves the cursor, so each event gives one. */
export async function alertWatcher(ledger: Ledger, percents: number[]): Promise<Follower<Findings>> {
  return {
    name: NAME,
    startAfter: await whenTurnedOn(ledger),
    read: (range) => findingsIn(ledger, range),
    apply: (context, findings) => queueAlerts(context, findings, percents),
  };
}

function eventResource(type: string): string {
  return formatResource({ server: KERNEL_SERVER, tool: type });
}

const CONFIGS =
  "SELECT seq, policy_hash FROM receipts WHERE outcome <> 'allow' AND outcome = 'observed' AND resource = ?";

/** What happened while the config had no alerts is no news. */
async function whenTurnedOn(ledger: Ledger): Promise<number> {
  const { after } = await unreadRange(ledger, NAME);
  const params = [eventResource("config_applied"), after];
  const configs = (which: string) =>
    ledger.query<{ seq: number; policy_hash: string }>({ sql: `${CONFIGS} AND ${which}`, params });
  const unread = await configs("seq > ? ORDER BY seq DESC");
  if (unread.length === 0) return after;

  let start = after;
  for (const { seq, policy_hash } of [...unread, ...(await configs("seq <= ? ORDER BY seq DESC LIMIT 1"))]) {
    if (
      !(await ledger.read(({ books }) => books.require(policies, policy_hash).document as { alerts?: object })).alerts
    )
      break;
    start = seq;
  }
  return Math.max(after, start);
}

const SPENDERS = `SELECT agent, MAX(counted_at) * 1000 AS at_ms FROM receipts
  WHERE seq > ? AND seq <= ? AND spent > 0 GROUP BY counted_at / ${SLOT_MS / 1000}, agent ORDER BY 2, 1`;

const EVENTS = Object.keys(ALERTING_EVENTS).map(eventResource);
const NOTABLE = `SELECT json FROM receipts WHERE seq > ? AND seq <= ? AND (outcome = 'incomplete'
  OR outcome = 'deny' AND json LIKE '%"guard":"budget"%' OR resource IN (${EVENTS.map(() => "?")})) ORDER BY seq`;

async function findingsIn(ledger: Ledger, range: LogRange): Promise<Findings> {
  const params = [range.after, range.through];
  const spenders = await ledger.query<{ agent: string | null; at_ms: number }>({ sql: SPENDERS, params });
  const notable = await ledger.query<{ json: string }>({ sql: NOTABLE, params: [...params, ...EVENTS] });
  return {
    range,
    spenders: spenders.flatMap(({ agent, at_ms }) => (agent === null ? [] : { agent, atMs: at_ms })),
    receipts: notable.map(({ json }) => JSON.parse(json)),
  };
}

function queueAlerts(context: Context, { range, spenders, receipts }: Findings, percents: number[]): void {
  const prefix = `alert-${headOf(context).ledgerId.slice(-12)}-${String(range.through).padStart(12, "0")}`;
  let count = 0;
  const queue = (notices: Notice[], atMs: number) => {
    // Alerts that fall due together are sent in the order of their ids.
    for (const notice of notices)
      enqueue(context, { id: `${prefix}-${String(count++).padStart(4, "0")}`, atMs, ...notice });
  };
  for (const activity of spenders) queue(thresholdsReached(context, activity, percents), activity.atMs);
  for (const receipt of receipts) {
    const { decision, metadata, timestamp } = receipt;
    const [agent, atMs] = [metadata?.attribution?.agent, timestamp * 1000];
    if (decision?.verdict !== "deny") queue([noticeOf(receipt)], atMs);
    else if (agent && decision.guard === "budget" && percents.includes(100)) {
      queue(budgetRefused(context, { agent, atMs }, decision.reason), atMs);
    }
  }
}
