import { canonicalJson } from "../core/canonical-json.js";
import { isObject } from "../core/json.js";
import { NONCE_LIFETIME_SECONDS } from "../core/limits.js";
import { type Signer, verifyJson } from "../core/signature.js";

const NONCE_SCHEMA = "chio.execution_nonce.v1";
const SIGNATURE_PREFIX = "ed25519:";

export interface NonceBinding {
  subject_id: string;
  request_id: string;
  capability_id: string;
  tool_server: string;
  tool_name: string;
  parameter_hash: string;
}

/** The kernel's permission for one call to start, tied to the hold that pays for it. */
export interface ExecutionNonce {
  schema: typeof NONCE_SCHEMA;
  nonce_id: string;
  issued_at: number;
  expires_at: number;
  bound_to: NonceBinding;
  reserved_hold_id: string;
  signature: string;
}

export type UnsignedNonce = Omit<ExecutionNonce, "signature">;

type NonceTerms = Omit<UnsignedNonce, "schema" | "expires_at">;

export function draftNonce({ nonce_id, issued_at, bound_to, reserved_hold_id }: NonceTerms): UnsignedNonce {
  if (Object.values(bound_to).includes("")) throw new TypeError("a nonce cannot be bound to an unnamed call");
  const expires_at = issued_at + NONCE_LIFETIME_SECONDS;
  return { schema: NONCE_SCHEMA, nonce_id, issued_at, expires_at, bound_to, reserved_hold_id };
}

/** Ed25519 is deterministic, so whoever signs a nonce with the same key gets the same one. */
export function nonceSignature(nonce: UnsignedNonce, signer: Signer): string {
  return SIGNATURE_PREFIX + signer.sign(canonicalJson(nonce));
}

export function signNonce(terms: NonceTerms, signer: Signer): ExecutionNonce {
  const nonce = draftNonce(terms);
  return Object.assign(nonce, { signature: nonceSignature(nonce, signer) });
}

export function isNonceSignedBy(nonce: unknown, kernelKey: unknown): nonce is ExecutionNonce {
  if (!isObject(nonce)) return false;
  const { signature, ...body } = nonce;
  if (body.schema !== NONCE_SCHEMA || typeof signature !== "string") return false;
  return (
    signature.startsWith(SIGNATURE_PREFIX) && verifyJson(body, signature.slice(SIGNATURE_PREFIX.length), kernelKey)
  );
}
