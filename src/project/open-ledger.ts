import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { UsageError } from "../core/errors.js";
import { uuid7 } from "../core/ids.js";
import { SeedSigner } from "../core/signer.js";
import { Ledger } from "../ledger/ledger.js";
import { HEAD_ID, type Head, heads } from "../ledger/rows.js";
import { ThreadWriter } from "../ledger/thread.js";
import { Writer } from "../ledger/writer.js";
import type { LedgerThreadData } from "./ledger-thread.js";
import { openStore } from "./open-store.js";
import { KEY_FILE } from "./paths.js";
import { ensureStateFolder, loadKernelSeed } from "./state.js";

export interface OpenLedger {
  ledger: Ledger;
  publicKey: string;
  /** Absent until a policy has been applied. */
  head: Head | undefined;
}

/** Opens a project's store with its signing key, creating both on first use. */
export async function openLedger(directory: string, location: string, hasOwnThread: boolean): Promise<OpenLedger> {
  ensureStateFolder(directory);
  const store = await openStore(location);
  try {
    const [[head] = []] = (await store.read([[heads, [HEAD_ID]]])) as Head[][];
    const seed = loadKernelSeed(directory, head === undefined);
    const signer = new SeedSigner(seed);
    if (head && head.kernelKey !== signer.publicKey) {
      throw new UsageError(
        `${join(directory, KEY_FILE)} is not the key of this ledger, whose public key is ${head.kernelKey}.`,
      );
    }
    const leaseId = `lease-${uuid7()}`;
    const thread = hasOwnThread ? await startThread({ location, seed, leaseId }) : undefined;
    return { ledger: new Ledger(store, new Writer(store, signer, leaseId), thread), publicKey: signer.publicKey, head };
  } catch (error) {
    await store.close();
    throw error;
  }
}

function startThread(workerData: LedgerThreadData): Promise<ThreadWriter> {
  return ThreadWriter.connect(new Worker(new URL("./ledger-thread.js", import.meta.url), { workerData }));
}
