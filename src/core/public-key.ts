import { UsageError } from "./errors.js";
import { PUBLIC_KEY } from "./signature.js";

/** Reads an Ed25519 public key as people paste it. The message never repeats the text, which may be a secret. */
export function parsePublicKey(typed: string, name = ""): string {
  const key = typed
    .trim()
    .toLowerCase()
    .replace(/^(0x|ed25519:|did:chio:)/, "");
  if (!PUBLIC_KEY.test(key)) throw new UsageError(`${name} must be a public key of 64 hex digits`.trim());
  return key;
}
