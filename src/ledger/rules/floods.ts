import { FLOOD_REPORT_MS, REFUSAL_RECEIPT_RATE } from "../../core/limits.js";
import type { Context, View } from "../operation.js";
import { type Agent, agents, buckets } from "../rows.js";
import { delayFor, takeToken } from "./buckets.js";
import { recordEvent } from "./log.js";

const PREFIX = "refusals ";

/**
 * Whether one more refusal gets a receipt of its own. Refusals are free, so an agent could fill the
 * disk with them. Past the rate they are only counted. Delegated agents share their sponsor's rate.
 */
export function mayRecordRefusal(view: View, agent: Agent): boolean {
  const id = PREFIX + (agent.sponsor ?? agent.id);
  if (delayFor(view, id, REFUSAL_RECEIPT_RATE) === 0) {
    takeToken(view, id, REFUSAL_RECEIPT_RATE);
    return true;
  }
  const bucket = view.books.require(buckets, id);
  const { count = 0, sinceMs = view.nowMs } = bucket.unrecorded ?? {};
  view.books.put(buckets, { ...bucket, unrecorded: { count: count + 1, sinceMs } });
  return false;
}

/** States each gap in the log, as a receipt of the class `cannot_see`. */
export function reportFloods(context: Context): void {
  const { books, nowMs } = context;
  for (const { unrecorded, ...bucket } of books.select(buckets, "unrecorded_since_ms <= ?", nowMs - FLOOD_REPORT_MS)) {
    const agent = books.require(agents, bucket.id.slice(PREFIX.length));
    const summary = `${unrecorded?.count} further refusals have no receipts of their own`;
    books.put(buckets, bucket);
    recordEvent(context, { type: "refusals_dropped", summary, count: unrecorded?.count }, agent, "cannot_see");
  }
}
