import { type Context, type Operation, type Turn, Waiting } from "../operation.js";
import { agents, HEAD_ID, heads, leases, requests } from "../rows.js";
import { accountOf, freeNow, type Lineage, lineageOf, prefetchAccount } from "./accounts.js";
import { checkPrepayment, checkScope, checkStanding, type Denial } from "./admission.js";
import { budgetsInTheWay, checkCeilings, checkPatience, perCallCap, roomAtBest, sizeHold } from "./affordability.js";
import { checkPresentedApproval, seekApproval } from "./approvals.js";
import { checkCallLimits, prefetchRate } from "./call-limits.js";
import { refuse } from "./drafts.js";
import type { Authorization, HoldRequest } from "./hold-request.js";
import { checkRepeat, requestKeyOf } from "./idempotency.js";
import { headOf } from "./log.js";
import { fundingOf } from "./pool-funding.js";
import { takeHold } from "./take-hold.js";

const CANCELLED: Denial = {
  code: "not_sent",
  reason: "cancelled while waiting",
  message: "The call was cancelled before it was sent.",
};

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
      prefetchRate(context, books.want(agents, name));
      prefetchAccount(context, name, nowMs);
    }
  },

  decide(context, ask, turn) {
    if (ask.policyRevision !== headOf(context).policyRevision) return { status: "stale" };
    const { caller, request } = ask;
    const lineage = lineageOf(context, caller.agent);
    const denial =
      checkStanding(context, lineage, caller) ??
      checkScope(lineage, [request.resource, ...(request.alsoReaches ?? [])]) ??
      ask.denial ??
      checkPrepayment(lineage, request) ??
      checkPresentedApproval(context, lineage[0], request);
    if (denial) return refuse(context, ask, lineage[0], denial);
    const refusal = checkRepeat(context, caller.agent, request);
    return refusal ? { status: "refused", refusal } : afford(context, ask, lineage, turn);
  },
};

function afford(context: Context, ask: HoldRequest, lineage: Lineage, turn: Turn): Authorization | Waiting {
  const [agent] = lineage;
  const cap = perCallCap(lineage, ask.request.resource);
  const units = sizeHold(lineage, ask.quote, cap);
  if (typeof units !== "number") return refuse(context, ask, agent, units);
  const deny = (denial: Denial) => refuse(context, ask, agent, denial, units);
  if (turn.isCancelled) return deny(CANCELLED);

  const accounts = lineage.map((member) => accountOf(context, member));
  const allocation = fundingOf(context, lineage, units);
  if (allocation && "code" in allocation) return deny(allocation);
  if (allocation) accounts.push(allocation);
  const overLimit = checkCallLimits(context, accounts);
  if (overLimit) return deny(overLimit);
  const overCeiling = checkCeilings(accounts, units, cap);
  const inTheWay = budgetsInTheWay(accounts, units, turn);
  if (overCeiling ? ask.tighten : inTheWay.length > 0 && ask.tighten === "before_waiting") {
    const roomUnits = roomAtBest(accounts, cap);
    const freeUnits = Math.min(cap, ...accounts.map(freeNow));
    return { status: "tight", roomUnits, freeUnits, lowerCap: agent.lowerCap, isAffordable: !overCeiling };
  }
  if (overCeiling) return deny(overCeiling);

  const waitedMs = turn.waitedMs + ask.waitedMs;
  const approval = seekApproval(context, ask, lineage, units, { ...turn, waitedMs });
  if (approval instanceof Waiting) return approval;
  if (approval && "code" in approval) return deny(approval);

  const [blocker] = inTheWay;
  if (blocker) {
    // Time spent waiting for an operator was not spent in this line.
    const inLineMs = Math.min(waitedMs, context.nowMs - (approval?.decidedMs ?? Number.NEGATIVE_INFINITY));
    const outOfPatience = checkPatience(lineage, blocker, units, { ...turn, waitedMs: inLineMs });
    if (!outOfPatience) return new Waiting(agent.id, inTheWay.map(nameOf));
    // A call that has the money is never refused for standing behind another.
    if (inTheWay.some((account) => units > freeNow(account))) return deny(outOfPatience);
  }
  return takeHold(context, ask, lineage, accounts, units, approval);
}

const nameOf = ({ agent }: { agent: { id: string } }) => agent.id;
