import { isDeepStrictEqual } from "node:util";
import { memberAt } from "../core/json.js";
import type { AdmittedKeys } from "../receipts/admitted-keys.js";
import { verifyReceipt } from "../receipts/integrity.js";
import { checkAuthoritativeSpend } from "../receipts/spend-check.js";
import type { Observation } from "./adapter.js";
import type { Settlement } from "./rows.js";

export interface SettlementEvidence {
  settlement: Settlement;
  /** The call's own receipt, and the one that recorded how the payment ended. They may be the same. */
  callReceipt: unknown;
  endingReceipt: unknown;
  /** What the rail says when it is asked afresh. */
  observation: Observation;
}

/** Evidence that money moved. It is never leave to call anything, and its type has no way to say otherwise. */
export interface SettlementReport {
  schema: "chio-spend.settlement_report.v1";
  boundary_class: "detect_only";
  verified: boolean;
  hold_ref: string;
  execution_nonce_ref: string;
  payment_reference?: string;
  checks: { name: string; ok: boolean; problem?: string }[];
  /** A payment that was proven only after its call had ended unknown is real, and its receipt is not authoritative. */
  authoritative_spend: boolean;
  tool_call_decision: { verdict: "deny"; guard: "settlement_verifier"; reason: string };
}

/** Checks that the signed receipts, the settlement record and the rail tell one story of a settled payment. */
export function verifySettlement(evidence: SettlementEvidence, admitted: AdmittedKeys): SettlementReport {
  const problems = {
    call_receipt: checkCall(evidence, admitted),
    settlement_receipt: checkEnding(evidence, admitted),
    rail: checkRail(evidence),
  };
  const checks = Object.entries(problems).map(([name, problem]) => ({ name, ok: problem === undefined, problem }));
  const { id, nonceId, reference } = evidence.settlement;
  return {
    schema: "chio-spend.settlement_report.v1",
    boundary_class: "detect_only",
    verified: checks.every(({ ok }) => ok),
    hold_ref: id,
    execution_nonce_ref: nonceId,
    payment_reference: reference,
    checks,
    authoritative_spend: !problems.call_receipt && checkAuthoritativeSpend(evidence.callReceipt, admitted).ok,
    tool_call_decision: {
      verdict: "deny",
      guard: "settlement_verifier",
      reason: "a payment proof admits no call; only a capability does",
    },
  };
}

function checkCall({ callReceipt, settlement }: SettlementEvidence, admitted: AdmittedKeys): string | undefined {
  if (callReceipt === undefined) return "the call has not ended";
  const check = verifyReceipt(callReceipt, admitted);
  if (!check.ok) return check.reason;
  const { budget_authority: authority, hold_basis } = check.receipt.metadata ?? {};
  if (authority?.hold_id !== settlement.id || authority.execution_nonce_id !== settlement.nonceId) {
    return "the receipt is for another call";
  }
  const terms = ["rail", "flow", "seller", "price", "payee", "asset"] as const;
  const changed = terms.find(
    (term) => !isDeepStrictEqual(memberAt(hold_basis, "payment_terms", term), settlement[term]),
  );
  return changed && `the record's ${changed} is not the one that was signed`;
}

function checkEnding({ endingReceipt, settlement }: SettlementEvidence, admitted: AdmittedKeys): string | undefined {
  if (settlement.status !== "settled") return `the payment's status is ${settlement.status}`;
  const check = verifyReceipt(endingReceipt, admitted);
  if (!check.ok) return check.reason;
  const { financial, budget_authority, ledger_event } = check.receipt.metadata ?? {};
  if ((budget_authority ?? ledger_event)?.hold_id !== settlement.id) return "the receipt is for another call";
  const signed = financial ?? ledger_event?.settlement;
  const agrees = signed?.settlement_status === "settled" && signed.payment_reference === settlement.reference;
  return agrees ? undefined : "the receipt does not record this settlement";
}

function checkRail({ observation, settlement }: SettlementEvidence): string | undefined {
  if (observation.status !== "settled") return observation.reason;
  if (observation.reference !== settlement.reference) return "the rail gives another reference";
  const amount = observation.amount ?? settlement.price.amount;
  return amount === settlement.observedAmount ? undefined : "the rail gives another amount";
}
