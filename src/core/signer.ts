import { createHmac } from "node:crypto";
import { createRequire } from "node:module";
import { plainSigner, type Signer } from "./signature.js";

type Sodium = typeof import("sodium-native");

// libsodium signs in half the time of node:crypto, and makes a key pair in a twentieth. Loading it takes as long as
// hundreds of signatures, though, so a command or a starting gateway goes without. Both give the same bytes.
const USES_BEFORE_SODIUM = 100;
let useCount = 0;
let loaded: Sodium | undefined;

function sodiumOnceWorthIt(): Sodium | undefined {
  if (!loaded && ++useCount > USES_BEFORE_SODIUM) loaded = createRequire(import.meta.url)("sodium-native");
  return loaded;
}

/** The private keys that a process has. */
export interface Keyring {
  /** Throws if it lacks that key. A new ledger names none, and is given the one to start with. */
  signerFor(publicKey: string | undefined): SeedSigner;
}

export class SeedSigner implements Signer, Keyring {
  readonly publicKey: string;
  readonly #seed: Buffer;
  #plain: Signer | undefined;
  /** The seed and then the public key, as libsodium takes them. */
  readonly #secretKey = Buffer.alloc(64);
  readonly #signature = Buffer.alloc(64);

  constructor(seedHex: string) {
    this.#seed = Buffer.from(seedHex, "hex");
    const sodium = sodiumOnceWorthIt();
    if (sodium) sodium.crypto_sign_seed_keypair(Buffer.alloc(32), this.#secretKey, this.#seed);
    else {
      this.#plain = plainSigner(seedHex);
      this.#secretKey.write(seedHex + this.#plain.publicKey, "hex");
    }
    this.publicKey = this.#secretKey.toString("hex", 32);
  }

  sign(message: string): string {
    const sodium = sodiumOnceWorthIt();
    if (!sodium) return (this.#plain as Signer).sign(message);
    sodium.crypto_sign_detached(this.#signature, Buffer.from(message), this.#secretKey);
    return this.#signature.toString("hex");
  }

  hasSeed(seedHex: string): boolean {
    return this.#seed.equals(Buffer.from(seedHex, "hex"));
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
