import { isObject, memberAt } from "../core/json.js";
import { type AdmittedKeys, isSignerAdmitted } from "./admitted-keys.js";
import { type GuaranteeLevel, guaranteeRank } from "./guarantee.js";
import { MEDIATED_SPEND_PROFILE } from "./metadata.js";
import { isNonceSignedBy } from "./nonce.js";
import type { Receipt } from "./receipt.js";
import { hasValidSeal } from "./sealing.js";

/** Why a receipt does not prove spend, in the order of the checks. */
export const SPEND_FAILURES = [
  "ReceiptSignatureInvalid",
  "SignerNotAdmitted",
  "NotMediatedDecision",
  "NotPreventBoundary",
  "ObservationOutcomePresent",
  "NotMediatedTrustLevel",
  "NotAllowDecision",
  "MissingBudgetAuthority",
  "MissingOrWrongMediatedSpendProfile",
  "HoldNotReconciled",
  "ExposureNotCommitted",
  "NonceLinkMissing",
  "NonceLinkMismatch",
  "ReservedHoldMismatch",
  "NonceBindingMismatch",
  "NonceSignatureInvalid",
  "ChargeInconsistent",
  "UnknownGuaranteeFloor",
  "UnknownGuaranteeLevel",
  "GuaranteeLevelBelowFloor",
] as const;

export type SpendFailure = (typeof SPEND_FAILURES)[number];
export type BoundField = "capability_id" | "tool_server" | "tool_name" | "parameter_hash" | "request_id";

export type SpendCheck = { ok: true; receipt: Receipt } | { ok: false; reason: SpendFailure; field?: BoundField };

export interface SpendCheckOptions {
  /** The weakest backing to accept for the hold. */
  minimumGuarantee?: GuaranteeLevel;
}

/** The one test of whether a receipt counts as money spent. It gives the first reason that applies, and never throws. */
export function checkAuthoritativeSpend(
  receipt: unknown,
  admitted: AdmittedKeys,
  options?: SpendCheckOptions,
): SpendCheck {
  if (!hasValidSeal(receipt)) return fail("ReceiptSignatureInvalid");
  if (!isSignerAdmitted(receipt, admitted)) return fail("SignerNotAdmitted");
  // A signature proves who wrote a receipt and nothing of its shape, so the checks read it as unknown.
  const authority = memberAt(receipt, "metadata", "budget_authority");
  return (
    checkMediatedAllow(receipt) ??
    checkHoldMoved(authority) ??
    checkNonce(receipt, authority) ??
    checkCharge(receipt, authority) ??
    checkGuarantee(authority, options?.minimumGuarantee) ?? { ok: true, receipt }
  );
}

export function isAuthoritativeSpendReceipt(
  receipt: unknown,
  admitted: AdmittedKeys,
  options?: SpendCheckOptions,
): boolean {
  return checkAuthoritativeSpend(receipt, admitted, options).ok;
}

function checkMediatedAllow(receipt: unknown): SpendCheck | undefined {
  if (memberAt(receipt, "receipt_kind") !== "mediated_decision") return fail("NotMediatedDecision");
  if (memberAt(receipt, "boundary_class") !== "prevent") return fail("NotPreventBoundary");
  if (memberAt(receipt, "observation_outcome") !== undefined) return fail("ObservationOutcomePresent");
  if (memberAt(receipt, "trust_level") !== "mediated") return fail("NotMediatedTrustLevel");
  if (memberAt(receipt, "decision", "verdict") !== "allow") return fail("NotAllowDecision");
  return undefined;
}

function checkHoldMoved(authority: unknown): SpendCheck | undefined {
  if (!isName(memberAt(authority, "hold_id"))) return fail("MissingBudgetAuthority");
  if (memberAt(authority, "mediated_spend", "profile") !== MEDIATED_SPEND_PROFILE) {
    return fail("MissingOrWrongMediatedSpendProfile");
  }
  if (memberAt(authority, "terminal", "disposition") !== "reconciled") return fail("HoldNotReconciled");
  const exposures = ["authorize", "terminal"].map((event) => unitsAt(authority, event, "exposure_units"));
  return exposures.every(Boolean) ? undefined : fail("ExposureNotCommitted");
}

function checkNonce(receipt: Receipt, authority: unknown): SpendCheck | undefined {
  const nonce = memberAt(receipt, "metadata", "execution_nonce");
  const linkedId = memberAt(authority, "execution_nonce_id");
  if (!isName(linkedId) || !isObject(nonce)) return fail("NonceLinkMissing");
  if (nonce.nonce_id !== linkedId) return fail("NonceLinkMismatch");
  if (nonce.reserved_hold_id !== memberAt(authority, "hold_id")) return fail("ReservedHoldMismatch");

  const call: [BoundField, unknown][] = [
    ["capability_id", receipt.capability_id],
    ["tool_server", receipt.tool_server],
    ["tool_name", receipt.tool_name],
    ["parameter_hash", memberAt(receipt, "action", "parameter_hash")],
    ["request_id", memberAt(receipt, "metadata", "receipt_context", "request_id")],
  ];
  const unbound = call.find(([field, value]) => !isName(value) || memberAt(nonce, "bound_to", field) !== value);
  if (unbound) return { ok: false, reason: "NonceBindingMismatch", field: unbound[0] };
  return isNonceSignedBy(nonce, receipt.kernel_key) ? undefined : fail("NonceSignatureInvalid");
}

function checkCharge(receipt: Receipt, authority: unknown): SpendCheck | undefined {
  const exposure = unitsAt(authority, "authorize", "exposure_units") ?? 0n;
  const realized = unitsAt(authority, "terminal", "realized_spend_units");
  const isConsistent =
    realized !== undefined &&
    realized <= exposure &&
    exposure === unitsAt(authority, "terminal", "exposure_units") &&
    realized === unitsAt(receipt, "metadata", "financial", "cost_charged");
  return isConsistent ? undefined : fail("ChargeInconsistent");
}

function checkGuarantee(authority: unknown, floor: unknown): SpendCheck | undefined {
  if (floor === undefined) return undefined;
  const rank = guaranteeRank(memberAt(authority, "guarantee_level"));
  if (guaranteeRank(floor) < 0) return fail("UnknownGuaranteeFloor");
  if (rank < 0) return fail("UnknownGuaranteeLevel");
  return rank < guaranteeRank(floor) ? fail("GuaranteeLevelBelowFloor") : undefined;
}

function fail(reason: SpendFailure): SpendCheck {
  return { ok: false, reason };
}

function isName(value: unknown): boolean {
  return typeof value === "string" && value !== "";
}

/** A whole, non-negative amount. Outside receipts may carry 64-bit ones. */
function unitsAt(value: unknown, ...path: string[]): bigint | undefined {
  const units = memberAt(value, ...path);
  const whole = typeof units === "number" && Number.isInteger(units) ? BigInt(units) : units;
  return typeof whole === "bigint" && whole >= 0n ? whole : undefined;
}
