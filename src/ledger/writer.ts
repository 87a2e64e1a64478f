import { setImmediate as nextTurn } from "node:timers/promises";
import { uptimeMs } from "../core/clock.js";
import { messageOf } from "../core/errors.js";
import { MAX_BATCH_OPERATIONS, WAIT_POLL_MS } from "../core/limits.js";
import { Refusal } from "../core/refusal.js";
import type { Keyring } from "../core/signer.js";
import { Books } from "./books.js";
import { type Context, type Operation, Waiting } from "./operation.js";
import { HEAD_ID, heads } from "./rows.js";
import type { Store, Transaction } from "./store.js";
import { type Job, WaitingLine } from "./waiting-line.js";

/** An operation on its way to a commit. Cancelling matters only to one that is waiting behind open holds. */
export interface Ticket<Result> {
  result: Promise<Result>;
  cancel(): void;
}

export interface Submitter {
  submit<Input, Result>(operation: Operation<Input, Result>, input: Input): Ticket<Result>;
  /** Resolves once every submitted operation has its answer. */
  close(): Promise<void>;
}

/**
 * Commits whatever arrived during the last commit as one transaction: begin, load, decide, write,
 * commit, answer. Nobody is answered before the commit is durable.
 */
export class Writer implements Submitter {
  readonly #store: Store;
  readonly #keyring: Keyring;
  readonly #leaseId: string;
  readonly #arrived: Job[] = [];
  #waiting: Job[] = [];
  #poll: NodeJS.Timeout | undefined;
  #isPollDue = false;
  #running: Promise<void> | undefined;

  constructor(store: Store, keyring: Keyring, leaseId: string) {
    this.#store = store;
    this.#keyring = keyring;
    this.#leaseId = leaseId;
  }

  submit<Input, Result>(operation: Operation<Input, Result>, input: Input): Ticket<Result> {
    let job: Job;
    const result = new Promise<Result>((resolve, reject) => {
      job = { operation, input, resolve, reject, arrivedMs: uptimeMs(), isCancelled: false } as Job;
      this.#arrived.push(job);
    });
    this.#wake();
    return {
      result,
      cancel() {
        job.isCancelled = true;
      },
    };
  }

  async close(): Promise<void> {
    for (const job of this.#arrived) job.isCancelled = true;
    await this.#running;
    for (const job of this.#waiting) job.isCancelled = true;
    if (this.#waiting.length > 0) this.#pollNow();
    await this.#running;
    clearTimeout(this.#poll);
  }

  #wake(): void {
    this.#running ??= this.#run();
  }

  #pollNow(): void {
    clearTimeout(this.#poll);
    this.#poll = undefined;
    this.#isPollDue = true;
    this.#wake();
  }

  async #run(): Promise<void> {
    do {
      // Yielding lets everything that is ready to arrive join this batch.
      await nextTurn();
      await this.#commit(this.#arrived.splice(0, MAX_BATCH_OPERATIONS));
      // Time passes, callers leave and other processes free money, all without a word to this one.
      if (this.#waiting.length > 0) this.#poll ??= setTimeout(() => this.#pollNow(), WAIT_POLL_MS);
    } while (this.#arrived.length > 0 || this.#isPollDue);
    this.#running = undefined;
  }

  async #commit(arrived: Job[]): Promise<void> {
    // Closes go first, so that the money they free serves waiting calls in the same commit.
    const jobs = [
      ...arrived.filter((job) => !job.operation.canWait),
      ...this.#waiting,
      ...arrived.filter((job) => job.operation.canWait),
    ];
    const line = new WaitingLine(this.#isPollDue);
    this.#isPollDue = false;
    let transaction: Transaction | undefined;
    try {
      const [localNowMs, startedMs] = [Date.now(), uptimeMs()];
      transaction = await this.#store.begin();
      const context = new BatchContext(transaction, localNowMs, startedMs, this.#leaseId, this.#keyring);
      const answers = await decideAll(context, jobs, line);
      await transaction.commit(context.books.takeChanges());
      this.#waiting = line.jobs;
      for (const [job, answer] of answers) {
        if (answer.status === "fulfilled") job.resolve(answer.value);
        else job.reject(answer.reason);
      }
    } catch (error) {
      await transaction?.rollback();
      this.#waiting = [];
      for (const job of jobs) job.reject(storeUnavailable(error));
    }
  }
}

class BatchContext implements Context {
  readonly books: Books;
  readonly nowMs: number;
  readonly guarantee: Context["guarantee"];
  readonly storeIdentity: string;

  constructor(
    transaction: Transaction,
    readonly localNowMs: number,
    readonly uptimeMs: number,
    readonly leaseId: string,
    private readonly keyring: Keyring,
  ) {
    this.books = new Books(transaction);
    this.nowMs = transaction.nowMs;
    this.guarantee = transaction.guarantee;
    this.storeIdentity = transaction.identity;
  }

  /** Read at each use, since the key can be rotated by another process, or earlier in this very batch. */
  get signer() {
    return this.keyring.signerFor(this.books.get(heads, HEAD_ID)?.kernelKey);
  }
}

async function decideAll(context: Context, jobs: Job[], line: WaitingLine) {
  const likely = line.likelyToRun(jobs);
  await context.books.load(() => {
    for (const job of likely) job.operation.prefetch?.(context, job.input);
  });
  // Nearly every rule ends by signing a receipt, so this comes along with the first row that one has to fetch.
  context.books.want(heads, HEAD_ID);
  const answers: [Job, PromiseSettledResult<unknown>][] = [];
  for (const job of jobs) {
    if (line.keepIfStillBehind(job)) continue;
    const answer = await context.books.run(() => job.operation.decide(context, job.input, line.turnOf(job)));
    if (answer.status === "fulfilled" && answer.value instanceof Waiting) line.keep(job, answer.value);
    else answers.push([job, answer]);
  }
  return answers;
}

export function storeUnavailable(cause: unknown): Refusal {
  return new Refusal("store_unavailable", `The ledger is unavailable: ${messageOf(cause)}.`);
}
