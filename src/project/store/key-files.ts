import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../../core/errors.js";
import { type Keyring, SeedSigner } from "../../core/signer.js";
import { storeUnavailable } from "../../ledger/writer.js";
import { KEY_FILE, STATE_FOLDER } from "../paths.js";
import { createOnce, replaceWhole } from "./state-folder.js";

/** Every key that a rotation has touched, by its public key. None is deleted, since a ledger's backup needs its own. */
const KEY_FOLDER = `${STATE_FOLDER}/keys`;

/** The kernel's private keys on this machine. The ledger says which one is current, and `kernel.key` follows it. */
export class KeyFiles implements Keyring {
  readonly #directory: string;
  readonly #currentPath: string;
  #inUse: SeedSigner | undefined;

  constructor(directory: string) {
    this.#directory = resolve(directory);
    this.#currentPath = resolve(directory, KEY_FILE);
  }

  /** The public half of `kernel.key`. */
  get currentKey(): string {
    return signerAt(this.#currentPath).publicKey;
  }

  /** Only a new ledger gets a new key: an old one's receipts depend on its own. */
  createFirst(): void {
    if (!existsSync(this.#currentPath)) createOnce(this.#currentPath, newSeed());
  }

  /** A missing key counts as a failing store, so outcomes wait in the backlog until it has been copied here. */
  signerFor(publicKey = this.currentKey): SeedSigner {
    if (this.#inUse?.publicKey !== publicKey) {
      try {
        this.#inUse = this.#find(publicKey);
      } catch {
        // Agents read this, so it does not say where the project is.
        throw storeUnavailable(
          `its signing key is now ${publicKey}, which this gateway lacks or cannot read. ` +
            `An operator must copy ${KEY_FILE} from the machine where the key was rotated`,
        );
      }
    }
    return this.#inUse;
  }

  /** Makes a key that signs nothing yet. It is durable before any ledger can name it. */
  prepare(): { publicKey: string; path: string } {
    return this.#archive(newSeed());
  }

  prepared(publicKey: string): SeedSigner {
    const path = this.#pathOf(publicKey);
    if (!existsSync(path)) throw new UsageError(`There is no ${path}. Make a key with: chio key prepare`);
    return this.#find(publicKey);
  }

  /** Puts a key in `kernel.key`, and keeps the one that was there. False if it was there already. */
  makeCurrent(publicKey: string): boolean {
    this.#inUse = this.#find(publicKey);
    if (existsSync(this.#currentPath)) {
      const seed = seedAt(this.#currentPath);
      if (this.#inUse.hasSeed(seed)) return false;
      this.#archive(seed);
    }
    replaceWhole(this.#currentPath, seedAt(this.#pathOf(publicKey)));
    return true;
  }

  #find(publicKey: string): SeedSigner {
    // A key is archived before it leaves `kernel.key`, so in this order a rotation under way cannot hide it.
    const paths = [this.#currentPath, this.#pathOf(publicKey)];
    for (const path of paths) {
      const signer = existsSync(path) ? signerAt(path) : undefined;
      if (signer?.publicKey === publicKey) return signer;
    }
    throw new UsageError(
      existsSync(this.#currentPath)
        ? `${this.#currentPath} is not the key of this ledger, whose public key is ${publicKey}. ` +
            `If it has been rotated, copy ${KEY_FILE} from the machine where that was done.`
        : `The ledger's signing key is missing. Restore ${this.#currentPath} from a backup, or copy it from another gateway.`,
    );
  }

  #archive(seed: string): { publicKey: string; path: string } {
    const { publicKey } = new SeedSigner(seed);
    const path = this.#pathOf(publicKey);
    createOnce(path, seed);
    return { publicKey, path };
  }

  #pathOf(publicKey: string): string {
    return join(this.#directory, KEY_FOLDER, `${publicKey}.key`);
  }
}

function newSeed(): string {
  return randomBytes(32).toString("hex");
}

function signerAt(path: string): SeedSigner {
  return new SeedSigner(seedAt(path));
}

function seedAt(path: string): string {
  const seed = readFileSync(path, "utf8").trim();
  if (!/^[0-9a-f]{64}$/i.test(seed)) throw new UsageError(`${path} is damaged. Restore it from a backup.`);
  return seed;
}
