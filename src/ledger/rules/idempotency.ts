import { hashJson } from "../../core/hash.js";
import type { RefusalData } from "../../core/refusal.js";
import type { Resource } from "../../core/resource.js";
import type { View } from "../operation.js";
import { requests } from "../rows.js";
import { receiptIdOfHold, receiptOfHold } from "./log.js";

/** An agent's name has no spaces, so one agent's ids cannot collide with another's. */
export function requestKeyOf(agent: string, requestId: string): string {
  return `${agent} ${requestId}`;
}

export function requestContentHash({ server, tool }: Resource, parameterHash: string): string {
  return hashJson([server, tool, parameterHash]);
}

/** A request id that reached dispatch never does so again. The repeat is told the first call's receipt. */
export function checkRepeat(view: View, requestKey: string, contentHash: string): RefusalData | undefined {
  const first = view.books.get(requests, requestKey);
  if (!first) return undefined;
  const receiptId = receiptOfHold(view, first.holdId)?.id;
  const fate = receiptId
    ? `Its receipt is ${receiptId}.`
    : `It is still in flight, and its receipt will be ${receiptIdOfHold(first.holdId)}.`;
  return first.contentHash === contentHash
    ? { code: "duplicate_request", receiptId, message: `This request was already sent, and is not sent twice. ${fate}` }
    : { code: "request_conflict", receiptId, message: `This request id was used for a different request. ${fate}` };
}
