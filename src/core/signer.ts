import { createHmac } from "node:crypto";
import { createRequire } from "node:module";
import type { Signer } from "./signature.js";

// libsodium signs in half the time of node:crypto, and each call needs two signatures. Verification
// stays on node:crypto so that the verifier needs no native addon.
const sodium: typeof import("sodium-native") = createRequire(import.meta.url)("sodium-native");

/** The private keys that a process has. */
export interface Keyring {
  /** Throws if it lacks that key. A new ledger names none, and is given the one to start with. */
  signerFor(publicKey: string | undefined): SeedSigner;
}

export class SeedSigner implements Signer, Keyring {
  readonly publicKey: string;
  readonly #seed: Buffer;
  readonly #secretKey = Buffer.alloc(sodium.crypto_sign_SECRETKEYBYTES);
  readonly #signature = Buffer.alloc(sodium.crypto_sign_BYTES);

  constructor(seedHex: string) {
    this.#seed = Buffer.from(seedHex, "hex");
    const publicKey = Buffer.alloc(sodium.crypto_sign_PUBLICKEYBYTES);
    sodium.crypto_sign_seed_keypair(publicKey, this.#secretKey, this.#seed);
    this.publicKey = publicKey.toString("hex");
  }

  sign(message: string): string {
    sodium.crypto_sign_detached(this.#signature, Buffer.from(message), this.#secretKey);
    return this.#signature.toString("hex");
  }

  signerFor(publicKey = this.publicKey): SeedSigner {
    if (publicKey !== this.publicKey) throw new Error(`This ledger is signed with another key, ${publicKey}.`);
    return this;
  }

  /** An independent key for one purpose, which needs no storage of its own. */
  derive(purpose: string): SeedSigner {
    return new SeedSigner(createHmac("sha256", this.#seed).update(purpose).digest("hex"));
  }
}
