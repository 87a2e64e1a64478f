import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { canonicalJson } from "./canonical-json.js";

/** Holds an Ed25519 private key. Keys and signatures are lowercase hex. */
export interface Signer {
  readonly publicKey: string;
  sign(message: string): string;
}

/** What comes before an Ed25519 seed in PKCS #8 (RFC 8410). */
const PKCS8_PREFIX = "302e020100300506032b657004220420";

/** Signs with Node's own crypto, so it needs no native addon. */
export function plainSigner(seedHex: string): Signer {
  const key = createPrivateKey({ format: "der", type: "pkcs8", key: Buffer.from(PKCS8_PREFIX + seedHex, "hex") });
  return {
    publicKey: Buffer.from(String(key.export({ format: "jwk" }).x), "base64url").toString("hex"),
    sign: (message) => sign(null, Buffer.from(message), key).toString("hex"),
  };
}

export const PUBLIC_KEY = /^[0-9a-f]{64}$/;
const SIGNATURE = /^[0-9a-f]{128}$/;

/** Importing a key costs about as much as a verification, and a run of receipts shares one. */
let lastKey: { hex: string; object: KeyObject } | undefined;

type Verifier = (message: Buffer, signature: Buffer, publicKey: string) => boolean;

let verifyBytes: Verifier = (message, signature, publicKey) => {
  if (lastKey?.hex !== publicKey) {
    const x = Buffer.from(publicKey, "hex").toString("base64url");
    lastKey = { hex: publicKey, object: createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } }) };
  }
  return verify(null, message, lastKey.object, signature);
};

/** For a thread that does nothing but verify, and has a faster Ed25519 than `node:crypto`. */
export function useVerifier(verifier: Verifier): void {
  verifyBytes = verifier;
}

/** Never throws: a key or signature of the wrong shape does not verify. */
export function verifySignature(message: string, signature: unknown, publicKey: unknown): boolean {
  if (typeof signature !== "string" || !SIGNATURE.test(signature)) return false;
  if (typeof publicKey !== "string" || !PUBLIC_KEY.test(publicKey)) return false;
  return verifyBytes(Buffer.from(message), Buffer.from(signature, "hex"), publicKey);
}

/** Verifies a signature over a value's canonical JSON. A value that has none does not verify. */
export function verifyJson(value: unknown, signature: unknown, publicKey: unknown): boolean {
  try {
    return verifySignature(canonicalJson(value), signature, publicKey);
  } catch {
    return false;
  }
}

export function withSignature<Body extends object>(body: Body, signer: Signer): Body & { signature: string } {
  return { ...body, signature: signer.sign(canonicalJson(body)) };
}
