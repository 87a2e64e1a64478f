import { Worker } from "node:worker_threads";
import { withDeadline } from "../../core/deadline.js";
import { GUARD_START_MS, MAX_GUARD_HEAP_MIB } from "../../core/limits.js";
import type { GuardCall } from "./custom.js";
import { type GuardThreadData, type Question, type Reply, serveGuard } from "./guard-thread.js";

/** `not_begun`: another call stopped the thread first, so this one can be put to a new thread. */
export interface Answer {
  outcome: Exclude<Reply, "ready">["outcome"] | "not_loaded" | "timed_out" | "crashed" | "not_begun";
  reason?: string;
}

const PROGRAM = `const { parentPort, workerData } = require("node:worker_threads");
(${serveGuard})(parentPort, workerData);`;

/** One thread that runs a guard file, so that not even an endless loop in it can stall the gateway. */
export class GuardWorker {
  /** A retired thread takes no more calls, and ends once those that it has begun have. */
  isRetired = false;
  readonly #worker: Worker;
  readonly #begun = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  readonly #isLoaded: Promise<boolean>;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  #asked = 0;

  constructor(file: string, code: string) {
    this.#worker = new Worker(PROGRAM, {
      eval: true,
      execArgv: [],
      workerData: { file, code, begun: this.#begun } satisfies GuardThreadData,
      resourceLimits: { maxOldGenerationSizeMb: MAX_GUARD_HEAP_MIB },
    });
    const loading = new Promise<boolean>((resolve) => {
      this.#worker.on("message", (reply: Reply) => (reply === "ready" ? resolve(true) : this.#settle(reply.id, reply)));
      // An error is followed by the exit. Its text could quote a call, so it goes nowhere.
      this.#worker.on("error", () => {});
      this.#worker.on("exit", () => {
        resolve(false);
        this.retire();
        for (const id of this.#waiting.keys()) this.#settle(id, { outcome: "crashed" });
      });
    });
    this.#isLoaded = withDeadline(loading, GUARD_START_MS, () => false);
    this.#worker.unref();
  }

  async ask(call: GuardCall, timeoutMs: number): Promise<Answer> {
    if (!(await this.#isLoaded)) {
      this.retire();
      return { outcome: "not_loaded" };
    }
    if (this.isRetired) return { outcome: "not_begun" };
    const id = this.#asked;
    this.#worker.postMessage({ id, call } satisfies Question);
    this.#asked++;
    // If it was this thread that was slow, an answer may already be waiting, and it is read before the immediate.
    const timer = setTimeout(() => setImmediate(() => this.#giveUp(id)), timeoutMs);
    return new Promise<Answer>((resolve) => this.#waiting.set(id, resolve)).finally(() => clearTimeout(timer));
  }

  retire(): void {
    this.isRetired = true;
    const begun = Atomics.load(this.#begun, 0);
    for (const id of this.#waiting.keys()) if (id >= begun) this.#settle(id, { outcome: "not_begun" });
    this.#endIfDone();
  }

  #giveUp(id: number): void {
    if (!this.#waiting.has(id)) return;
    this.retire();
    this.#settle(id, { outcome: "timed_out" });
  }

  #settle(id: number, answer: Answer): void {
    this.#waiting.get(id)?.(answer);
    this.#waiting.delete(id);
    this.#endIfDone();
  }

  #endIfDone(): void {
    if (this.isRetired && this.#waiting.size === 0) void this.#isLoaded.then(() => this.#worker.terminate());
  }
}
