import { randomBytes } from "node:crypto";
import { UsageError } from "../../core/errors.js";
import { plainSigner, type Signer } from "../../core/signature.js";

/** An Ed25519 key pair in hex. The private key is the 32-byte seed. */
export interface KeyPair {
  publicKey: string;
  privateKey: string;
}

export function generateKeyPair(): KeyPair {
  const privateKey = randomBytes(32).toString("hex");
  return { publicKey: signerOf(privateKey).publicKey, privateKey };
}

export function signerOf(privateKey: string): Signer {
  const seed = String(privateKey).trim();
  if (!/^[\da-f]{64}$/i.test(seed))
    throw new UsageError("The private key must be 64 hex digits, as chio partner keygen writes it.");
  return plainSigner(seed);
}
