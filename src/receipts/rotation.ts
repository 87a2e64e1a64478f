import { canonicalJson } from "../core/canonical-json.js";
import { type Signer, verifyJson } from "../core/signature.js";

const ROTATION_SCHEMA = "chio-spend.key_rotation.v1";

/** The handover from one kernel key to the next. Each signs the other members, so either vouches for the other. */
export interface Rotation {
  schema: typeof ROTATION_SCHEMA;
  ledger_id: string;
  previous_key: string;
  previous_valid_until: number;
  next_key: string;
  next_valid_from: number;
  previous_signature: string;
  next_signature: string;
}

/** A kernel key, admitted for receipts with `validFrom <= timestamp < validUntil` in Unix seconds. */
export interface KeyPeriod {
  key: string;
  validFrom?: number;
  validUntil?: number;
}

export function signRotation(
  terms: Pick<Rotation, "ledger_id" | "previous_valid_until" | "next_valid_from">,
  previous: Signer,
  next: Signer,
): Rotation {
  const body = {
    schema: ROTATION_SCHEMA,
    previous_key: previous.publicKey,
    next_key: next.publicKey,
    ...terms,
  } as const;
  const message = canonicalJson(body);
  return { ...body, previous_signature: previous.sign(message), next_signature: next.sign(message) };
}

/** Every key that signed handovers connect to a trusted one, oldest first. */
export function keyPeriods(trustedKey: string, rotations: readonly Rotation[]): KeyPeriod[] {
  const genuine = rotations.filter(isSignedByBoth);
  const into = new Map(genuine.map((rotation) => [rotation.next_key, rotation]));
  const outOf = new Map(genuine.map((rotation) => [rotation.previous_key, rotation]));
  const earlier = new Set([trustedKey]);
  for (const key of earlier) earlier.add(into.get(key)?.previous_key ?? key);
  const keys = new Set([...earlier].reverse());
  for (const key of keys) keys.add(outOf.get(key)?.next_key ?? key);
  return [...keys].map((key) => ({
    key,
    validFrom: into.get(key)?.next_valid_from,
    validUntil: outOf.get(key)?.previous_valid_until,
  }));
}

export function isSignedByBoth({ previous_signature, next_signature, ...body }: Rotation): boolean {
  return verifyJson(body, previous_signature, body.previous_key) && verifyJson(body, next_signature, body.next_key);
}
