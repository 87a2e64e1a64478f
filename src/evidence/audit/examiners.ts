import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { AUDIT_BATCH_BYTES, AUDIT_BATCH_RECEIPTS, AUDIT_YOUNG_HEAP_MIB, MAX_AUDIT_THREADS } from "../../core/limits.js";
import { threadFile } from "../../core/package-files.js";
import { type Examined, examine } from "./examine.js";

export interface NumberedText {
  line: number;
  text: string;
}

export type Texts = Iterable<NumberedText> | AsyncIterable<NumberedText>;
type Batch = { lines: number[]; examined: Examined[] };

/** One in hand and two waiting keep a thread busy while its answers are read in order. */
const BATCHES_PER_THREAD = 3;

/** Examines receipts on several threads, or with none on this one, and yields them in order, in flat memory. */
export async function* examineAll(
  texts: Texts,
  threads = Math.min(availableParallelism(), MAX_AUDIT_THREADS),
): AsyncGenerator<Batch> {
  const examiners: Examiner[] = [];
  const pending: Promise<Batch>[] = [];
  let sent = 0;
  try {
    for await (const { batch, isOnly } of batchesOf(texts)) {
      // A short log is done before a thread could start.
      if (threads === 0 || isOnly) {
        yield { lines: batch.map(({ line }) => line), examined: batch.map(({ text }) => examine(text)) };
        continue;
      }
      const turn = sent++ % threads;
      examiners[turn] ??= new Examiner();
      pending.push(examiners[turn].examine(batch));
      if (pending.length >= threads * BATCHES_PER_THREAD) yield await (pending.shift() as Promise<Batch>);
    }
    for (const batch of pending) yield await batch;
  } finally {
    await Promise.all(examiners.map((examiner) => examiner.stop()));
  }
}

async function* batchesOf(texts: Texts): AsyncGenerator<{ batch: NumberedText[]; isOnly: boolean }> {
  let [batch, bytes, isOnly]: [NumberedText[], number, boolean] = [[], 0, true];
  for await (const item of texts) {
    batch.push(item);
    bytes += item.text.length;
    if (batch.length < AUDIT_BATCH_RECEIPTS && bytes < AUDIT_BATCH_BYTES) continue;
    yield { batch, isOnly: false };
    [batch, bytes, isOnly] = [[], 0, false];
  }
  if (batch.length > 0) yield { batch, isOnly };
}

class Examiner {
  readonly #worker = new Worker(threadFile("examiner-thread"), {
    resourceLimits: { maxYoungGenerationSizeMb: AUDIT_YOUNG_HEAP_MIB },
  });
  readonly #waiting: { resolve(answers: Examined[]): void; reject(error: unknown): void }[] = [];

  constructor() {
    this.#worker.on("message", (answers) => this.#waiting.shift()?.resolve(answers));
    this.#worker.on("error", (error) => {
      for (const { reject } of this.#waiting.splice(0)) reject(error);
    });
  }

  examine(batch: NumberedText[]): Promise<Batch> {
    this.#worker.postMessage(batch.map(({ text }) => text));
    const answered = new Promise<Examined[]>((resolve, reject) => this.#waiting.push({ resolve, reject }));
    const lines = batch.map(({ line }) => line);
    const joined = answered.then((examined) => ({ lines, examined }));
    // A failure surfaces when this batch's turn comes.
    joined.catch(() => {});
    return joined;
  }

  stop(): Promise<number> {
    return this.#worker.terminate();
  }
}
