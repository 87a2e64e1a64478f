import { hashJson } from "../../core/hash.js";
import type { RefusalData } from "../../core/refusal.js";
import type { View } from "../operation.js";
import { requests } from "../rows.js";
import type { CallRequest } from "./hold-request.js";
import { receiptIdOfHold, receiptOfHold } from "./log.js";

/** An agent's name has no spaces, so one agent's ids cannot collide with another's. */
export function requestKeyOf(agent: string, requestId: string): string {
  return `${agent} ${requestId}`;
}

export function contentHashOf({ resource, action, intent = {} }: CallRequest): string {
  return hashJson([resource.server, resource.tool, action.parameter_hash, intent]);
}

/** Marks a request id that the caller chose as used, and gives the key of its row. */
export function useRequestId(
  { books }: View,
  agent: string,
  request: CallRequest,
  holdId: string,
  reservedIn: string | undefined,
): string | undefined {
  if (request.requestId === undefined) return undefined;
  const id = requestKeyOf(agent, request.requestId);
  books.put(requests, { id, contentHash: contentHashOf(request), holdId, reservedIn });
  return id;
}

/** A request id that reached dispatch never does so again. The repeat is told the first call's receipt. */
export function checkRepeat(view: View, agent: string, request: CallRequest): RefusalData | undefined {
  const { requestId } = request;
  const first = requestId === undefined ? undefined : view.books.get(requests, requestKeyOf(agent, requestId));
  if (!first) return undefined;
  const receiptId = receiptOfHold(view, first.holdId)?.id ?? first.reservedIn;
  const fate = receiptId
    ? `Its receipt is ${receiptId}.`
    : `It is still in flight, and its receipt will be ${receiptIdOfHold(first.holdId)}.`;
  const [code, problem] =
    first.contentHash === contentHashOf(request)
      ? (["duplicate_request", "This request was already sent, and is not sent twice."] as const)
      : (["request_conflict", "This request id was used for a different request."] as const);
  return { code, receiptId, requestId, message: `${problem} ${fate}` };
}
