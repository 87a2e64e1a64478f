import { uuid7 } from "../../core/ids.js";
import { didOf } from "../../grants/capability.js";
import { type BudgetAuthority, MEDIATED_SPEND_PROFILE } from "../../receipts/metadata.js";
import { draftNonce, signNonce, type UnsignedNonce } from "../../receipts/nonce.js";
import type { Context } from "../operation.js";
import { type Agent, type Approval, approvals, type Hold, holds } from "../rows.js";
import { type Account, accountOf, committedOf, type Lineage, limitOf, postNow } from "./accounts.js";
import { countAgainstRates } from "./call-limits.js";
import { recordHold } from "./close.js";
import { draftOf } from "./drafts.js";
import type { Authorization, HoldRequest } from "./hold-request.js";
import { useRequestId } from "./idempotency.js";
import { headOf, idsOf, secondsOf } from "./log.js";
import { type AllocationAccount, isAtomic } from "./pool-funding.js";
import { keepLease } from "./recovery.js";

/** Debits every budget in the lineage, uses up the request's id and approval, and issues the call's nonce. */
export function takeHold(
  context: Context,
  ask: HoldRequest,
  lineage: Lineage,
  accounts: Account[],
  units: number,
  approval: Approval | undefined,
): Authorization {
  const { books, nowMs, leaseId } = context;
  const [agent] = lineage;
  const budgets = postNow(context, accounts, ask.isUndriven ? { kept: units, calls: 1 } : { open: units, calls: 1 });
  countAgainstRates(context, lineage);
  const draft = draftOf(context, ask, agent);
  draft.metadata.held_after = headOf(context).receiptCount;
  if (approval) {
    books.delete(approvals, approval.id);
    draft.metadata.approval = approval.token;
    draft.metadata.receipt_context.request_id = approval.requestId;
  }

  const account = accountOf(context, agent);
  const { allocationId } = accounts.at(-1) as Partial<AllocationAccount>;
  const nonce = nonceFor(context, ask.callId, agent, draft);
  const kernelKey = context.signer.publicKey;
  const hold: Hold = {
    id: nonce.reserved_hold_id,
    state: "open",
    owner: ask.isUndriven ? undefined : leaseId,
    escrowedIn: allocationId && context.storeIdentity,
    agent: agent.id,
    atMs: nowMs,
    exposure: units,
    budgets,
    budgetTotal: limitOf(account),
    requestKey: undefined,
    subject: draft.subject,
    metadata: draft.metadata,
    nonce,
    nonceSeal: ask.isUndriven ? { signature: signNonce(nonce, context.signer).signature, kernelKey } : undefined,
    authority: authorityOf(context, nonce, units, account, allocationId),
  };
  const receipt = ask.isUndriven ? recordReservation(context, hold) : undefined;
  hold.requestKey = useRequestId(context, agent.id, ask.request, hold.id, receipt?.id);
  books.put(holds, hold);
  const dispatchBeforeMs = keepLease(context);
  const dispatchBeforeUptimeMs = context.uptimeMs + (dispatchBeforeMs - context.localNowMs);
  return { status: "held", nonce, kernelKey, units, receipt, dispatchBeforeMs, dispatchBeforeUptimeMs };
}

/** The call's own receipt id is kept for the receipt that closes the hold. */
function recordReservation(context: Context, hold: Hold) {
  const metadata = { ...hold.metadata, chio_receipt_signing_nonce: `rcpt-${uuid7(context.nowMs)}` };
  return recordHold(context, { ...hold, metadata }, { verdict: "allow" }, { charged: 0 });
}

function nonceFor(
  { nowMs }: Context,
  callId: string,
  agent: Agent,
  { subject, metadata }: Pick<Hold, "subject" | "metadata">,
): UnsignedNonce {
  const ids = idsOf(callId);
  const bound_to = {
    subject_id: didOf(agent.capability.subject),
    request_id: metadata.receipt_context.request_id,
    capability_id: subject.capability_id,
    tool_server: subject.tool_server,
    tool_name: subject.tool_name,
    parameter_hash: subject.action.parameter_hash,
  };
  return draftNonce({ nonce_id: ids.nonce, issued_at: secondsOf(nowMs), bound_to, reserved_hold_id: ids.hold });
}

function authorityOf(
  context: Context,
  nonce: UnsignedNonce,
  units: number,
  account: Account,
  allocationId: string | undefined,
): BudgetAuthority {
  return {
    guarantee_level: allocationId && isAtomic(context) ? "partition_escrowed" : context.guarantee,
    allocation_id: allocationId,
    authority_profile: "authoritative_hold_event",
    metering_profile: "max_cost_preauthorize_then_reconcile_actual",
    hold_id: nonce.reserved_hold_id,
    execution_nonce_id: nonce.nonce_id,
    mediated_spend: { profile: MEDIATED_SPEND_PROFILE },
    authorize: {
      event_id: `${nonce.reserved_hold_id}:authorize`,
      exposure_units: units,
      committed_cost_units_after: committedOf(account.balance),
    },
  };
}
