import { uuid7 } from "../../core/ids.js";
import { LEDGER_THREAD_NURSERY_MIB } from "../../core/limits.js";
import { threadFile } from "../../core/package-files.js";
import { Ledger } from "../../ledger/ledger.js";
import { HEAD_ID, type Head, heads } from "../../ledger/rows.js";
import type { Store } from "../../ledger/store.js";
import { ThreadWriter } from "../../ledger/thread.js";
import { Writer } from "../../ledger/writer.js";
import { KeyFiles } from "./key-files.js";
import type { LedgerThreadData } from "./ledger-thread.js";
import { openStore } from "./open-store.js";
import { ensureStateFolder } from "./state-folder.js";

export interface OpenLedger {
  ledger: Ledger;
  publicKey: string;
  /** Absent until a policy has been applied. */
  head: Head | undefined;
}

/**
 * Who has a project open. A `gateway` applies the file, and commits on a second thread. An `operator` may go on when
 * the file has a mistake, since a typo must not stand between anyone and `chio freeze`. A `command` is an operator
 * that serves no calls.
 */
export type Role = "library" | "gateway" | "operator" | "command";

/** Opens a project's store with its signing key, creating both on first use. */
export async function openLedger(directory: string, location: string, role: Role): Promise<OpenLedger> {
  ensureStateFolder(directory);
  const store = await openStore(location, role === "command");
  try {
    const keys = new KeyFiles(directory);
    const head = await readHead(store, keys);
    const leaseId = `lease-${uuid7()}`;
    const publicKey = head?.kernelKey ?? keys.currentKey;
    const thread = role === "gateway" ? await startThread({ location, directory, leaseId }) : undefined;
    return { ledger: new Ledger(store, keys, new Writer(store, keys, leaseId), thread), publicKey, head };
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Also brings `kernel.key` into line with the ledger, as after a crash within a rotation or a restored backup. */
async function readHead(store: Store, keys: KeyFiles): Promise<Head | undefined> {
  for (;;) {
    const [[head] = []] = (await store.read([[heads, [HEAD_ID]]])) as Head[][];
    if (!head) keys.createFirst();
    // If the file had to change, it may be the head that was out of date.
    if (!head || !keys.makeCurrent(head.kernelKey)) return head;
  }
}

async function startThread(workerData: LedgerThreadData): Promise<ThreadWriter> {
  const { Worker } = await import("node:worker_threads");
  return new ThreadWriter(
    new Worker(threadFile("ledger-thread"), {
      workerData,
      resourceLimits: { maxYoungGenerationSizeMb: LEDGER_THREAD_NURSERY_MIB },
    }),
  );
}
