import { UsageError } from "../../core/errors.js";
import { hashJson } from "../../core/hash.js";
import { memberAt } from "../../core/json.js";
import {
  APPROVAL_LIFETIME_MS,
  MAX_NOTE_LENGTH,
  MAX_PENDING_APPROVALS,
  MAX_WAITING_CALLS_PER_AGENT,
  PENDING_APPROVAL_MS,
} from "../../core/limits.js";
import { formatMoney, toMoney } from "../../core/money.js";
import { formatResource } from "../../core/resource.js";
import { approvalThreshold, type Intent, isApprovalSignedBy, signApproval } from "../../grants/approval.js";
import { constraintsOn } from "../../grants/scope.js";
import type { SealedReceipt } from "../../receipts/sealing.js";
import { type Context, type Operation, type Turn, type View, Waiting } from "../operation.js";
import { type Agent, type Approval, agents, approvals } from "../rows.js";
import type { Lineage } from "./accounts.js";
import type { Denial } from "./admission.js";
import type { CallRequest, HoldRequest } from "./hold-request.js";
import { contentHashOf } from "./idempotency.js";
import { idsOf, recordEvent, secondsOf } from "./log.js";
import { isKernelKey } from "./rotation.js";

/** Calls that wait for an operator form one line, under a name that no budget can have. */
const OPERATOR = ["the operator"];

/**
 * Undefined if the call needs no approval, and its approval if it has one. Otherwise it is parked
 * with no hold, and either waits or is told to come back. The same request finds the same approval,
 * so a client that can only try again needs no token.
 */
export function seekApproval(
  context: Context,
  ask: HoldRequest,
  lineage: Lineage,
  units: number,
  turn: Turn,
): Approval | Denial | Waiting | undefined {
  const [agent] = lineage;
  const scopes = lineage.map(({ capability }) => capability.scope);
  const reached = [ask.request.resource, ...(ask.request.alsoReaches ?? [])];
  if (units < approvalThreshold(reached.flatMap((resource) => constraintsOn(resource, scopes)))) return undefined;

  const known = liveApproval(context, agent, ask.request);
  const covers = known && (known.state === "denied" || units <= known.units);
  const approval = covers ? known : park(context, ask, agent, units);
  if ("code" in approval || approval.state === "approved") return approval;
  const { approvalId } = approval;
  if (approval.state === "denied") {
    return { code: "approval_denied", approvalId, message: `An operator denied this request (${approvalId}).` };
  }
  const canWait = turn.waitedMs < agent.approvalWaitMs && turn.waitingAhead(agent.id) < MAX_WAITING_CALLS_PER_AGENT;
  if (canWait) return new Waiting(agent.id, OPERATOR);
  const message =
    `This call could cost ${formatMoney(units)} and needs an operator's approval: ` +
    `chio approval approve ${approvalId}. Then send the same request again.`;
  return { code: "approval_pending", approvalId, message, reason: `waiting for an operator to decide ${approvalId}` };
}

/** A token that the caller presents must be the unused approval of exactly this request. */
export function checkPresentedApproval(context: Context, agent: Agent, request: CallRequest): Denial | undefined {
  const token = request.approvalToken;
  if (token === undefined) return undefined;
  const invalid = (problem: string): Denial => ({ code: "approval_invalid", message: `The approval ${problem}.` });
  // A retired key will do, since the ledger's own record of the approval decides.
  const approver = memberAt(token, "approver");
  if (!isKernelKey(context, approver) || !isApprovalSignedBy(token, approver))
    return invalid("was not signed by this kernel");
  if (token.decision !== "approved") return { code: "approval_denied", message: "An operator denied this request." };
  if (secondsOf(context.nowMs) >= token.expires_at) return invalid("has expired");
  if (liveApproval(context, agent, request)?.intentHash === token.governed_intent_hash) return undefined;
  return findApproval(context, token.id)
    ? invalid("is for a different request")
    : { code: "approval_replayed", message: "The approval has been used, and works only once." };
}

export const decideApproval: Operation<{ approvalId: string; decision: "approved" | "denied" }, SealedReceipt> = {
  name: "decideApproval",
  decide(context, { approvalId, decision }) {
    const { books, nowMs, signer } = context;
    const approval = findApproval(context, approvalId);
    if (!approval || approval.expiresMs <= nowMs) throw new UsageError(`${approvalId} has expired or been used.`);
    // An approval can be withdrawn until it is used, but not renewed.
    if (approval.state === decision) throw new UsageError(`${approvalId} is already ${decision}.`);
    const agent = books.require(agents, approval.agent);
    const expires_at = secondsOf(nowMs + APPROVAL_LIFETIME_MS);
    const binding = {
      subject: agent.capability.subject,
      governed_intent_hash: approval.intentHash,
      request_id: approval.requestId,
    };
    const token = signApproval(
      { id: approvalId, decision, issued_at: secondsOf(nowMs), expires_at, ...binding },
      signer,
    );
    books.put(approvals, { ...approval, state: decision, token, decidedMs: nowMs, expiresMs: expires_at * 1000 });
    const summary = `the operator said ${decision === "approved" ? "yes" : "no"} to ${describeApproval(approval)}`;
    return recordEvent(context, { type: "approval_decided", summary, approval_id: approvalId, approval: token }, agent);
  },
};

function park(context: Context, { callId, request }: HoldRequest, agent: Agent, units: number): Approval | Denial {
  const { books, nowMs } = context;
  const sponsor = agent.sponsor ?? agent.id;
  const others = books.select(approvals, "sponsor = ?", sponsor);
  if (
    others.filter(({ state, expiresMs }) => state === "pending" && expiresMs > nowMs).length >= MAX_PENDING_APPROVALS
  ) {
    return {
      code: "rate_limit",
      message: `${MAX_PENDING_APPROVALS} calls already await approval.`,
      retryAfterSeconds: 60,
    };
  }
  for (const other of others) if (other.expiresMs <= nowMs) books.delete(approvals, other.id);

  const intent = intentOf(callId, agent, request, units);
  const approval: Approval = {
    id: keyOf(agent, request),
    approvalId: `apr-${callId}`,
    state: "pending",
    agent: agent.id,
    sponsor,
    requestId: request.requestId ?? idsOf(callId).request,
    units,
    intent,
    intentHash: hashJson(intent),
    parameters: request.action.parameters,
    parkedMs: nowMs,
    expiresMs: nowMs + PENDING_APPROVAL_MS,
  };
  books.put(approvals, approval);
  const summary = `an operator's decision is awaited on ${describeApproval(approval)}`;
  recordEvent(context, { type: "approval_requested", summary, approval_id: approval.approvalId }, agent);
  return approval;
}

function intentOf(callId: string, agent: Agent, { resource, action, intent }: CallRequest, units: number): Intent {
  const value = { capability_id: agent.capability.id, parameters_hash: `0x${action.parameter_hash}` };
  return {
    id: `intent-${callId}`,
    server_id: resource.server,
    tool_name: resource.tool,
    purpose: typeof intent?.purpose === "string" ? intent.purpose.slice(0, MAX_NOTE_LENGTH).toWellFormed() : "",
    max_amount: toMoney(units),
    body: { kind: "bound_tool_invocation", value },
    context: intent && { caller_intent_hash: hashJson(intent) },
  };
}

/** An approval does not outlive a revocation, which raises the agent's key epoch. */
function keyOf({ id, keyEpoch }: Agent, request: CallRequest): string {
  return hashJson([id, keyEpoch, request.requestId ?? null, contentHashOf(request)]);
}

function liveApproval({ books, nowMs }: View, agent: Agent, request: CallRequest): Approval | undefined {
  const approval = books.get(approvals, keyOf(agent, request));
  return approval && nowMs < approval.expiresMs ? approval : undefined;
}

function findApproval({ books }: View, approvalId: string): Approval | undefined {
  return books.select(approvals, "approval_id = ?", approvalId)[0];
}

function describeApproval({ intent, units, approvalId }: Approval): string {
  const resource = formatResource({ server: intent.server_id, tool: intent.tool_name });
  return `${resource} for up to ${formatMoney(units)} (${approvalId})`;
}
