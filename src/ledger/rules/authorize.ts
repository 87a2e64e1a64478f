import { SCALED_CURRENCY } from "../../core/money.js";
import type { RefusalData } from "../../core/refusal.js";
import type { Resource } from "../../core/resource.js";
import { didOf } from "../../grants/capability.js";
import { findGrant } from "../../grants/scope.js";
import { type Financial, MEDIATED_SPEND_PROFILE } from "../../receipts/metadata.js";
import { type ExecutionNonce, signNonce } from "../../receipts/nonce.js";
import type { Decision, ReceiptSubject } from "../../receipts/receipt.js";
import { type Context, type Operation, type Turn, Waiting } from "../operation.js";
import type { Quote } from "../quote.js";
import { agents, HEAD_ID, type Hold, heads, holds, leases, requests } from "../rows.js";
import {
  accountOf,
  committedOf,
  freeNow,
  type Lineage,
  limitOf,
  lineageOf,
  postNow,
  prefetchAccount,
} from "./accounts.js";
import { type Caller, checkScope, checkStanding, type Denial } from "./admission.js";
import { budgetsInTheWay, checkCeilings, checkPatience, perCallCap, roomAtBest, sizeHold } from "./affordability.js";
import { checkRepeat, requestContentHash, requestKeyOf } from "./idempotency.js";
import { attributionOf, headOf, idsOf, recordDecision, secondsOf } from "./log.js";
import { keepLease } from "./recovery.js";

/** What a call asks for, as its receipt will say. */
export interface CallRequest extends Pick<ReceiptSubject, "action" | "redaction_mode" | "tool_origin"> {
  resource: Resource;
  /** Other resources that the call can reach, such as a fallback model. They must be in scope too. */
  alsoReaches?: Resource[];
  /** An id that the caller chose, which makes a repeat of the request harmless. */
  requestId?: string;
  sessionId?: string;
}

export interface HoldRequest {
  callId: string;
  caller: Caller;
  request: CallRequest;
  /** The policy that the quote was made under. */
  policyRevision: number;
  quote?: Quote;
  /** A refusal decided before the ledger was asked, which needs only its receipt. */
  denial?: Denial;
  /** Ask for a smaller quote instead of waiting or refusing, or only instead of refusing. */
  tighten?: "before_waiting" | "before_refusing";
  /** Time already spent waiting under an earlier quote. */
  waitedMs: number;
}

export type Authorization =
  | { status: "held"; nonce: ExecutionNonce; units: number; dispatchBeforeMs: number }
  | { status: "refused"; refusal: RefusalData }
  | { status: "tight"; roomUnits: number; lowerCap: boolean; isAffordable: boolean }
  | { status: "stale" };

/** Decides whether a call may be dispatched, and if so holds its worst case in every budget of its lineage. */
export const authorize: Operation<HoldRequest, Authorization> = {
  name: "authorize",
  canWait: true,

  prefetch(context, { caller, request }) {
    const { books, nowMs, leaseId } = context;
    books.want(heads, HEAD_ID);
    books.want(leases, leaseId);
    if (request.requestId !== undefined) books.want(requests, requestKeyOf(caller.agent, request.requestId));
    for (const name of [caller.agent, ...(books.want(agents, caller.agent)?.ancestors ?? [])]) {
      books.want(agents, name);
      prefetchAccount(context, name, nowMs);
    }
  },

  decide(context, ask, turn) {
    if (ask.policyRevision !== headOf(context).policyRevision) return { status: "stale" };
    const lineage = lineageOf(context, ask.caller.agent);
    const { resource, alsoReaches = [] } = ask.request;
    const denial =
      checkStanding(context, lineage, ask.caller) ?? checkScope(lineage, [resource, ...alsoReaches]) ?? ask.denial;
    if (denial) return deny(context, ask, lineage, denial);
    const repeat = usedId(ask);
    const refusal = repeat && checkRepeat(context, repeat.id, repeat.contentHash);
    if (refusal) return { status: "refused", refusal };
    return afford(context, ask, lineage, { ...turn, waitedMs: turn.waitedMs + ask.waitedMs });
  },
};

function afford(context: Context, ask: HoldRequest, lineage: Lineage, turn: Turn): Authorization | Waiting {
  const [agent] = lineage;
  const cap = perCallCap(lineage, ask.request.resource);
  const units = sizeHold(lineage, ask.quote, cap);
  if (typeof units !== "number") return deny(context, ask, lineage, units);
  if (turn.isCancelled) return cancel(context, ask, lineage, units);

  const accounts = lineage.map((member) => accountOf(context, member));
  const overCeiling = checkCeilings(accounts, units, cap);
  const inTheWay = budgetsInTheWay(accounts, units, turn);
  if (overCeiling ? ask.tighten : inTheWay.length > 0 && ask.tighten === "before_waiting") {
    return {
      status: "tight",
      roomUnits: roomAtBest(accounts, cap),
      lowerCap: agent.lowerCap,
      isAffordable: !overCeiling,
    };
  }
  if (overCeiling) return deny(context, ask, lineage, overCeiling, units);

  const [blocker] = inTheWay;
  if (blocker) {
    const outOfPatience = checkPatience(lineage, blocker, units, turn);
    if (!outOfPatience)
      return new Waiting(
        agent.id,
        inTheWay.map((account) => account.agent.id),
      );
    // A call that has the money is never refused for standing behind another.
    if (inTheWay.some((account) => units > freeNow(account))) return deny(context, ask, lineage, outOfPatience, units);
  }
  return takeHold(context, ask, lineage, units, postNow(context, accounts, { open: units }));
}

function takeHold(context: Context, ask: HoldRequest, [agent]: Lineage, units: number, budgets: Hold["budgets"]) {
  const { books, nowMs, signer, leaseId, guarantee } = context;
  const ids = idsOf(ask.callId);
  const { subject, metadata } = draftOf(context, ask, agent);
  const account = accountOf(context, agent);
  const bound_to = {
    subject_id: didOf(agent.capability.subject),
    request_id: metadata.receipt_context.request_id,
    capability_id: subject.capability_id,
    tool_server: subject.tool_server,
    tool_name: subject.tool_name,
    parameter_hash: subject.action.parameter_hash,
  };
  const nonce = signNonce(
    { nonce_id: ids.nonce, issued_at: secondsOf(nowMs), bound_to, reserved_hold_id: ids.hold },
    signer,
  );
  const used = usedId(ask);
  if (used) books.put(requests, { ...used, holdId: ids.hold });
  books.put(holds, {
    id: ids.hold,
    state: "open",
    owner: leaseId,
    agent: agent.id,
    atMs: nowMs,
    exposure: units,
    budgets,
    budgetTotal: limitOf(account),
    requestKey: used?.id,
    subject,
    metadata,
    nonce,
    authority: {
      guarantee_level: guarantee,
      authority_profile: "authoritative_hold_event",
      metering_profile: "max_cost_preauthorize_then_reconcile_actual",
      hold_id: ids.hold,
      execution_nonce_id: ids.nonce,
      mediated_spend: { profile: MEDIATED_SPEND_PROFILE },
      authorize: {
        event_id: `${ids.hold}:authorize`,
        exposure_units: units,
        committed_cost_units_after: committedOf(account.balance),
      },
    },
  });
  return { status: "held", nonce, units, dispatchBeforeMs: keepLease(context) } as const;
}

function deny(context: Context, ask: HoldRequest, lineage: Lineage, denial: Denial, units?: number): Authorization {
  const { reason = denial.message, ...refusal } = denial;
  return refuse(context, ask, lineage, { verdict: "deny", guard: denial.code, reason }, refusal, units);
}

function cancel(context: Context, ask: HoldRequest, lineage: Lineage, units: number): Authorization {
  const refusal = { code: "not_sent", message: "The call was cancelled before it was sent." } as const;
  return refuse(context, ask, lineage, { verdict: "cancelled", reason: "cancelled while waiting" }, refusal, units);
}

function refuse(
  context: Context,
  ask: HoldRequest,
  lineage: Lineage,
  decision: Decision,
  refusal: RefusalData,
  units = ask.quote?.units ?? 0,
): Authorization {
  const [agent] = lineage;
  const account = accountOf(context, agent);
  const { subject, metadata } = draftOf(context, ask, agent);
  const financial: Financial = {
    grant_index: metadata.attribution.grant_index,
    delegation_depth: agent.ancestors.length,
    root_budget_holder: agent.ancestors.at(-1) ?? agent.id,
    currency: SCALED_CURRENCY,
    cost_charged: 0,
    attempted_cost: units,
    budget_total: limitOf(account),
    budget_remaining: freeNow(account),
    settlement_status: "not_applicable",
  };
  const receipt = recordDecision(context, decision, { subject, metadata: { ...metadata, financial } });
  return {
    status: "refused",
    refusal: { ...refusal, receiptId: receipt.id, requestId: metadata.receipt_context.request_id },
  };
}

/** The parts of a call's receipt that do not depend on how it ends. */
function draftOf(context: Context, { callId, request, quote }: HoldRequest, agent: Lineage[0]) {
  const ids = idsOf(callId);
  const grantIndex = Math.max(0, findGrant(agent.capability.scope.grants, request.resource));
  const subject: ReceiptSubject = {
    capability_id: agent.capability.id,
    tool_server: request.resource.server,
    tool_name: request.resource.tool,
    action: request.action,
    tool_origin: request.tool_origin,
    redaction_mode: request.redaction_mode,
    policy_hash: headOf(context).policyHash,
  };
  const metadata: Hold["metadata"] = {
    chio_receipt_signing_nonce: ids.receipt,
    attribution: attributionOf(agent, grantIndex),
    receipt_context: { request_id: request.requestId ?? ids.request, session_id: request.sessionId },
    hold_basis: quote?.unbounded === undefined ? quote?.basis : { ...quote.basis, unbounded: quote.unbounded },
    confinement: "unconfined",
  };
  return { subject, metadata };
}

function usedId({ caller, request }: HoldRequest) {
  if (request.requestId === undefined) return undefined;
  const contentHash = requestContentHash(request.resource, request.action.parameter_hash);
  return { id: requestKeyOf(caller.agent, request.requestId), contentHash };
}
