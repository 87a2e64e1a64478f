import { randomBytes } from "node:crypto";
import { canonicalJson } from "../../core/canonical-json.js";
import { CLOCK_SLACK_SECONDS, PROOF_LIFETIME_SECONDS } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import { type Signer, verifyJson } from "../../core/signature.js";
import type { Capability } from "../capability.js";

export const PROOF_SCHEMA = "chio.dpop_proof.v1";

/** The one request that a proof is good for. */
export interface ProvenAction {
  tool_server: string;
  tool_name: string;
  action_hash: string;
}

/** Shows that a request comes from whoever holds the private key of a capability's subject. */
export interface Proof {
  body: ProvenAction & {
    schema: typeof PROOF_SCHEMA;
    capability_id: string;
    nonce: string;
    issued_at: number;
    agent_key: string;
  };
  signature: string;
}

export function signProof(capability: Capability, action: ProvenAction, holder: Signer, nowSeconds: number): Proof {
  const body = {
    schema: PROOF_SCHEMA,
    capability_id: capability.id,
    ...action,
    nonce: randomBytes(16).toString("hex"),
    issued_at: nowSeconds,
    agent_key: holder.publicKey,
  } as const;
  return { body, signature: holder.sign(canonicalJson(body)) };
}

export function expiryOf({ body }: Proof): number {
  return body.issued_at + PROOF_LIFETIME_SECONDS;
}

export function checkFreshness(proof: Proof, nowSeconds: number): void {
  if (nowSeconds >= expiryOf(proof)) {
    throw new Refusal(
      "proof_expired",
      `The proof is older than ${PROOF_LIFETIME_SECONDS} s. Check the caller's clock.`,
    );
  }
  if (proof.body.issued_at > nowSeconds + CLOCK_SLACK_SECONDS) {
    throw new Refusal("proof_invalid", "The proof is dated in the future. Check the caller's clock.");
  }
}

export function checkPossession({ body, signature }: Proof, capability: Capability): void {
  if (body.capability_id !== capability.id) throw new Refusal("proof_mismatch", "The proof is for another capability.");
  if (body.agent_key !== capability.subject || !verifyJson(body, signature, body.agent_key)) {
    throw new Refusal("proof_invalid", "The proof was not signed by the capability's subject.");
  }
}

export function checkBinding({ body }: Proof, action: ProvenAction): void {
  const field = (["tool_server", "tool_name", "action_hash"] as const).find((name) => body[name] !== action[name]);
  if (field) throw new Refusal("proof_mismatch", `The proof was made for another request: ${field} differs.`);
}
