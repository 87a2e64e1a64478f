import { hashJson } from "../core/hash.js";
import { memberAt } from "../core/json.js";
import { type AdmittedKeys, isSignerAdmitted } from "./admitted-keys.js";
import { BOUNDARIES } from "./boundary.js";
import type { Receipt } from "./receipt.js";
import { hasValidSeal } from "./sealing.js";

export type IntegrityFailure =
  "ReceiptSignatureInvalid" | "SignerNotAdmitted" | "ParameterHashMismatch" | "ClassInconsistent";

export type Verification = { ok: true; receipt: Receipt } | { ok: false; reason: IntegrityFailure };

/** Whether a receipt of any class is genuine and coherent. It says nothing of whether money was spent. Never throws. */
export function verifyReceipt(receipt: unknown, admitted: AdmittedKeys): Verification {
  if (!hasValidSeal(receipt)) return { ok: false, reason: "ReceiptSignatureInvalid" };
  if (!isSignerAdmitted(receipt, admitted)) return { ok: false, reason: "SignerNotAdmitted" };
  return checkCoherence(receipt);
}

/** The part of `verifyReceipt` that follows the signature, for a caller that has checked that already. */
export function checkCoherence(receipt: Receipt): Verification {
  if (!hasValidParameterHash(receipt)) return { ok: false, reason: "ParameterHashMismatch" };
  if (!hasConsistentClass(receipt)) return { ok: false, reason: "ClassInconsistent" };
  return { ok: true, receipt };
}

function hasValidParameterHash(receipt: Receipt): boolean {
  if (receipt.redaction_mode === "redacted") return true;
  const parameters = memberAt(receipt, "action", "parameters");
  return parameters !== undefined && hashJson(parameters) === receipt.action.parameter_hash;
}

function hasConsistentClass(receipt: Receipt): boolean {
  const isDecision = receipt.boundary_class === "prevent";
  if (isDecision === (receipt.decision === undefined)) return false;
  if (isDecision && receipt.observation_outcome !== undefined) return false;
  return Object.values(BOUNDARIES).some(({ marks }) =>
    Object.entries(marks).every(([field, value]) => memberAt(receipt, field) === value),
  );
}
