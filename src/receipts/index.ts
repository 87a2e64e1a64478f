/** `chio-spend/verify`: checks receipts offline, with no store, network or native addon. */

export { canonicalJson } from "../core/canonical-json.js";
export { parseStrictJson } from "../core/json-document.js";
export type { AdmittedKey, AdmittedKeys } from "./admitted-keys.js";
export { type AnchorFault, type AnchorRecord, checkAnchorRecords } from "./anchor-record.js";
export { BOUNDARIES, type BoundaryClass } from "./boundary.js";
export { type Checkpoint, isCheckpointSignedBy, parseCheckpoint } from "./checkpoint.js";
export { describe } from "./describe.js";
export { GUARANTEE_LEVELS, type GuaranteeLevel } from "./guarantee.js";
export { type IntegrityFailure, type Verification, verifyReceipt } from "./integrity.js";
export { leafHash, type TreeHead, verifyConsistency, verifyInclusion } from "./merkle.js";
export type { BudgetAuthority, Financial, LedgerEvent, ReceiptMetadata } from "./metadata.js";
export { type ExecutionNonce, isNonceSignedBy } from "./nonce.js";
export {
  type AttestationProjection,
  type BundleCheck,
  type BundleFailure,
  type ChainAnchor,
  type ProofBundle,
  verifyProofBundle,
} from "./proof-bundle.js";
export type { Decision, Outcome, Receipt } from "./receipt.js";
export {
  checkAuthoritativeSpend,
  isAuthoritativeSpendReceipt,
  SPEND_FAILURES,
  type SpendCheck,
  type SpendCheckOptions,
  type SpendFailure,
} from "./spend-check.js";
