import { canonicalJson } from "../core/canonical-json.js";
import { isObject } from "../core/json.js";
import { NONCE_LIFETIME_SECONDS } from "../core/limits.js";
import { type Signer, verifyJson } from "../core/signature.js";

export const NONCE_SCHEMA = "chio.execution_nonce.v1";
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

export function signNonce(
  terms: Pick<ExecutionNonce, "nonce_id" | "issued_at" | "bound_to" | "reserved_hold_id">,
  signer: Signer,
): ExecutionNonce {
  if (Object.values(terms.bound_to).includes("")) throw new TypeError("a nonce cannot be bound to an unnamed call");
  const body = { schema: NONCE_SCHEMA, expires_at: terms.issued_at + NONCE_LIFETIME_SECONDS, ...terms } as const;
  return { ...body, signature: SIGNATURE_PREFIX + signer.sign(canonicalJson(body)) };
}

export function isNonceSignedBy(nonce: unknown, kernelKey: unknown): nonce is ExecutionNonce {
  if (!isObject(nonce)) return false;
  const { signature, ...body } = nonce;
  if (body.schema !== NONCE_SCHEMA || typeof signature !== "string") return false;
  return (
    signature.startsWith(SIGNATURE_PREFIX) && verifyJson(body, signature.slice(SIGNATURE_PREFIX.length), kernelKey)
  );
}
