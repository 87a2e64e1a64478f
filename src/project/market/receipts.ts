/** Feeds the market's pure functions from the log. A receipt's text is read only where its columns will not do. */

import { giveWay } from "../../core/give-way.js";
import { memberAt } from "../../core/json.js";
import { FOLLOWER_PAGE_SIZE, RECEIPT_PAGE_SIZE, REPUTATION_PERIOD_MS } from "../../core/limits.js";
import { firstSeqSince, receiptsMatching } from "../../ledger/history.js";
import type { Ledger } from "../../ledger/ledger.js";
import { headOf, secondsOf } from "../../ledger/rules/log.js";
import type { Query } from "../../ledger/store.js";
import { HintTally, type LogFact } from "../../market/hints.js";
import { type Reputation, ReputationTally } from "../../market/reputation.js";
import type { Receipt } from "../../receipts/receipt.js";

interface Span {
  since: number;
  /** Where to start in the log, if that is known without a search. */
  first?: number;
  through: number;
}

/** Conditions that together select what meets `condition` in a span of the log. Calls are served between them. */
async function* stretches(ledger: Ledger, { since, first, through }: Span, condition: Query): AsyncGenerator<Query> {
  const sql = `seq >= ? AND seq <= ? AND at + 0 >= ? AND ${condition.sql}`;
  for (let from = first ?? (await firstSeqSince(ledger, since)); from <= through; from += FOLLOWER_PAGE_SIZE) {
    yield { sql, params: [from, Math.min(through, from + FOLLOWER_PAGE_SIZE - 1), since, ...condition.params] };
    await giveWay();
  }
}

export async function hintsOf(ledger: Ledger, resources: string[], span: Span): Promise<HintTally> {
  const tally = new HintTally(span.since);
  const paid = {
    sql: `outcome = 'allow' AND spent > 0 AND resource IN (${resources.map(() => "?")})`,
    params: resources,
  };
  for await (const { sql, params } of stretches(ledger, span, paid)) {
    const facts = `SELECT at AS timestamp, resource, agent, spent AS charged FROM receipts WHERE ${sql}`;
    for (const fact of await ledger.query<LogFact>({ sql: facts, params })) tally.add(fact);
  }
  const resource = "/chio/revoked";
  for await (const stretch of stretches(ledger, span, eventsOf(resource))) {
    for (const { json } of await receiptsMatching(ledger, stretch)) {
      const { timestamp, metadata }: Receipt = JSON.parse(json);
      tally.add({ timestamp, resource, event: metadata?.ledger_event });
    }
  }
  return tally;
}

/** Each seller's reputation, by the key that was pinned when it was called. */
export async function sellerReputations(ledger: Ledger, keys: string[]): Promise<Map<string, Reputation>> {
  if (keys.length === 0) return new Map();
  const now = secondsOf(Date.now());
  const tallies = new Map<unknown, ReputationTally>(keys.map((key) => [key, new ReputationTally("seller", now)]));
  for await (const stretch of callsTo(ledger, keys, now - REPUTATION_PERIOD_MS / 1000)) {
    for (const { json } of await receiptsMatching(ledger, stretch)) {
      const receipt: Receipt | undefined = json.includes('"seller_key":') ? JSON.parse(json) : undefined;
      if (receipt) tallies.get(receipt.metadata?.hold_basis?.seller_key)?.add(receipt);
    }
  }
  return new Map([...tallies].map(([key, { reputation }]) => [String(key), reputation]));
}

/** A call names a seller only after an activation, and only for the tool that it activated. */
async function* callsTo(ledger: Ledger, sellerKeys: string[], since: number): AsyncGenerator<Query> {
  const through = (await ledger.read(headOf)).receiptCount;
  const activations = (await receiptsMatching(ledger, eventsOf("/chio/listing_activated"))).flatMap(({ seq, json }) => {
    const { timestamp, metadata }: Receipt = JSON.parse(json);
    const pinned = (member: string) => String(memberAt(metadata?.ledger_event?.listing, member));
    return sellerKeys.includes(pinned("issuer")) ? [{ seq, timestamp, resource: pinned("resource") }] : [];
  });
  const [oldest] = activations;
  if (!oldest) return;
  const params = [...new Set(activations.map(({ resource }) => resource))];
  const span = { since, first: oldest.timestamp >= since ? oldest.seq : undefined, through };
  yield* stretches(ledger, span, { sql: `resource IN (${params.map(() => "?")})`, params });
}

function eventsOf(resource: string): Query {
  return { sql: "outcome <> 'allow' AND outcome = 'observed' AND resource = ?", params: [resource] };
}

/** Each agent's reputation, which takes in all that it has delegated to. */
export async function buyerReputations(ledger: Ledger, names: string[]): Promise<Map<string, Reputation>> {
  const now = secondsOf(Date.now());
  const since = now - REPUTATION_PERIOD_MS / 1000;
  const reputations = new Map<string, Reputation>();
  for (const name of names) {
    const tally = new ReputationTally("buyer", now);
    // A space comes before every character of a name, and "0" comes after "/".
    await addAgents(ledger, tally, { from: name, below: `${name} `, since });
    await addAgents(ledger, tally, { from: `${name}/`, below: `${name}0`, since });
    reputations.set(name, tally.reputation);
  }
  return reputations;
}

interface AgentsReceipt {
  agent: string;
  seq: number;
  at: number;
  /** Null unless it allows a call to a model. */
  charged: number | null;
}

const pageWhere = (condition: string) => `SELECT * FROM (
  SELECT agent, seq, at, CASE WHEN outcome = 'allow' AND resource LIKE '/models/%' THEN spent END AS charged
  FROM receipts WHERE ${condition} ORDER BY agent, seq LIMIT ${RECEIPT_PAGE_SIZE}) AS page`;

/** For `(agent, seq) > (?, ?)`, SQLite would pass all of the agent's earlier receipts again for each page. */
const BY_AGENT = `${pageWhere("agent IN (?, ?) AND seq > ?")} UNION ALL ${pageWhere("agent > ? AND agent < ?")}
  ORDER BY agent, seq LIMIT ${RECEIPT_PAGE_SIZE}`;

/** One statement serves every page, so its list is filled up with a place that no receipt has. */
const NO_PLACES: number[] = Array(RECEIPT_PAGE_SIZE).fill(0);
const AT_PLACES = `seq IN (${NO_PLACES.map(() => "?")})`;

async function addAgents(
  ledger: Ledger,
  tally: ReputationTally,
  range: { from: string; below: string; since: number },
) {
  for (
    let last: Pick<AgentsReceipt, "agent" | "seq"> | undefined = { agent: range.from, seq: 0 };
    last;
    await giveWay()
  ) {
    const onward = [last.agent, last.agent, last.seq, last.agent, range.below];
    const page: AgentsReceipt[] = await ledger.query({ sql: BY_AGENT, params: onward });
    const recent = page.filter(({ at }) => at >= range.since);
    for (const { at, charged } of recent) if (charged) tally.addPaidCall(at);
    const places = recent.filter(({ charged }) => charged === null).map(({ seq }) => seq);
    const params = [...places, ...NO_PLACES.slice(places.length)];
    const others = places.length > 0 ? await receiptsMatching(ledger, { sql: AT_PLACES, params }) : [];
    for (const { json } of others) tally.add(JSON.parse(json));
    last = page[RECEIPT_PAGE_SIZE - 1];
  }
}
