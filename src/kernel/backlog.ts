import { CLOSE_RETRY_MS } from "../core/limits.js";
import { Refusal } from "../core/refusal.js";
import type { Ledger } from "../ledger/ledger.js";
import { close, type Outcome } from "../ledger/rules/close.js";
import type { SealedReceipt } from "../receipts/sealing.js";

interface Entry {
  outcome: Outcome;
  resolve(receipt: SealedReceipt | undefined): void;
  reject(reason: unknown): void;
}

/**
 * Outcomes that a failing store has not yet recorded. They are tried again until it does. The kernel
 * takes no new hold while any remain, so there are never more than the calls that were in flight.
 */
export class Backlog {
  readonly #ledger: Ledger;
  readonly #entries = new Map<string, Entry>();
  #flushing: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  get isEmpty(): boolean {
    return this.#entries.size === 0;
  }

  add(holdId: string, outcome: Outcome): Promise<SealedReceipt | undefined> {
    return new Promise((resolve, reject) => {
      this.#entries.set(holdId, { outcome, resolve, reject });
      this.#retrySoon();
    });
  }

  /** Tries now, or joins the try under way. Rejects if the store is still failing. */
  flush(): Promise<void> {
    this.#flushing ??= this.#recordAll().finally(() => {
      this.#flushing = undefined;
      this.#retrySoon();
    });
    return this.#flushing;
  }

  /** Whatever a last try leaves unrecorded stays held, and becomes unknown when this process's lease runs out. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await this.flush().catch(() => {});
  }

  async #recordAll(): Promise<void> {
    const attempts = [...this.#entries].map(async ([holdId, { outcome, resolve, reject }]) => {
      try {
        resolve(await this.#ledger.commit(close, { holdId, outcome }));
      } catch (error) {
        if (isStoreFailure(error)) throw error;
        reject(error);
      }
      this.#entries.delete(holdId);
    });
    for (const attempt of await Promise.allSettled(attempts)) if (attempt.status === "rejected") throw attempt.reason;
  }

  #retrySoon(): void {
    if (this.isEmpty || this.#isStopped || this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      // Each caller is told of the failure by its own deadline.
      this.flush().catch(() => {});
    }, CLOSE_RETRY_MS).unref();
  }
}

export function isStoreFailure(error: unknown): error is Refusal {
  return error instanceof Refusal && error.code === "store_unavailable";
}
