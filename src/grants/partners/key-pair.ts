import { createPrivateKey, createPublicKey, randomBytes, sign } from "node:crypto";
import { UsageError } from "../../core/errors.js";
import type { Signer } from "../../core/signature.js";

/** An Ed25519 key pair in hex. The private key is the 32-byte seed. */
export interface KeyPair {
  publicKey: string;
  privateKey: string;
}

/** What RFC 8410 puts before the seed in a PKCS #8 key. */
const PKCS8_PREFIX = "302e020100300506032b657004220420";

export function generateKeyPair(): KeyPair {
  const privateKey = randomBytes(32).toString("hex");
  return { publicKey: signerOf(privateKey).publicKey, privateKey };
}

/** Signs with Node's own crypto, so that a partner needs no native addon. */
export function signerOf(privateKey: string): Signer {
  const seed = String(privateKey).trim();
  if (!/^[\da-f]{64}$/i.test(seed)) throw new UsageError("privateKey must be 64 hex digits.");
  const key = createPrivateKey({ format: "der", type: "pkcs8", key: Buffer.from(PKCS8_PREFIX + seed, "hex") });
  return {
    publicKey: createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32).toString("hex"),
    sign: (message) => sign(null, Buffer.from(message), key).toString("hex"),
  };
}
