import { canonicalJson } from "../core/canonical-json.js";
import { isObject, memberAt } from "../core/json.js";
import { type Checkpoint, hashesOf, keysTiedTo, openCheckpoint } from "./checkpoint.js";
import { type IntegrityFailure, verifyReceipt } from "./integrity.js";
import { leafHash, verifyInclusion } from "./merkle.js";
import type { Receipt } from "./receipt.js";
import type { Rotation } from "./rotation.js";

export const BUNDLE_SCHEMA = "chio-spend.proof_bundle.v1";
export const PROJECTION_SCHEMA = "chio-spend.attestation_projection.v1";

/** A transaction whose data is a checkpoint, byte for byte. */
export interface ChainAnchor {
  type: "evm";
  chain_id: number;
  transaction: string;
}

/** All that an outsider needs, beside a key, to see that a receipt is in the log. */
export interface ProofBundle {
  schema: typeof BUNDLE_SCHEMA;
  receipt: Receipt;
  /** The receipt's leaf, from 0. */
  index: number;
  /** The RFC 9162 inclusion proof, in base64. */
  path: string[];
  /** A C2SP signed note. */
  checkpoint: string;
  /** The ledger's key handovers, so that any one of its keys is enough. */
  rotations: Rotation[];
  anchor?: ChainAnchor;
}

/** A checkpoint as an attestation service displays it. It has no path and no signature of the kernel's. */
export interface AttestationProjection {
  schema: typeof PROJECTION_SCHEMA;
  service: "eas" | "verax";
  chain_id: number;
  contract: string;
  attestation_id: string;
  attester: string;
  origin: string;
  size: number;
  /** In base64, as in the checkpoint. */
  root: string;
}

export type BundleFailure =
  "AttestationIsNotProof" | "NotAProofBundle" | "CheckpointSignatureInvalid" | IntegrityFailure | "NotIncluded";

export type BundleCheck =
  { ok: true; receipt: Receipt; checkpoint: Checkpoint; anchor?: ChainAnchor } | { ok: false; reason: BundleFailure };

/** Checks a bundle offline, and never throws. The anchor that it gives back is a claim until the chain is asked. */
export function verifyProofBundle(bundle: unknown, trustedKey: string): BundleCheck {
  if (isProjection(bundle) || isProjection(memberAt(bundle, "anchor"))) return fail("AttestationIsNotProof");
  if (!isObject(bundle) || bundle.schema !== BUNDLE_SCHEMA) return fail("NotAProofBundle");
  const { anchor, index } = bundle;
  if (typeof index !== "number" || !(anchor === undefined || isChainAnchor(anchor))) return fail("NotAProofBundle");

  const keys = keysTiedTo(trustedKey, bundle.rotations);
  const checkpoint = openCheckpoint(bundle.checkpoint, keys);
  if (!checkpoint) return fail("CheckpointSignatureInvalid");
  const verified = verifyReceipt(bundle.receipt, keys);
  if (!verified.ok) return verified;
  const leaf = leafHash(canonicalJson(verified.receipt));
  if (!verifyInclusion(leaf, index, hashesOf(bundle.path), checkpoint)) return fail("NotIncluded");
  return { ok: true, receipt: verified.receipt, checkpoint, anchor };
}

function isProjection(value: unknown): boolean {
  if (!isObject(value)) return false;
  return value.schema === PROJECTION_SCHEMA || value.type === "eas" || value.type === "verax";
}

function isChainAnchor(value: unknown): value is ChainAnchor {
  const { type, chain_id, transaction } = isObject(value) ? value : {};
  const isHash = typeof transaction === "string" && /^0x[\da-f]{64}$/.test(transaction);
  return type === "evm" && Number.isSafeInteger(chain_id) && isHash;
}

function fail(reason: BundleFailure): BundleCheck {
  return { ok: false, reason };
}
