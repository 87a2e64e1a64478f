/** A short job stays silent, and a log gets fewer lines than a terminal. */
const QUIET_MS = 1000;
const PAUSE_MS = { terminal: 200, log: 5000 };

/** Says on standard error how many receipts a long job has been through. */
export class Progress {
  #count = 0;
  #nextMs = Date.now() + QUIET_MS;
  #hasSpoken = false;

  constructor(
    private readonly what: string,
    private readonly total = 0,
    private readonly stream: NodeJS.WriteStream = process.stderr,
  ) {}

  advance(count: number): void {
    this.reach(this.#count + count);
  }

  reach(count: number): void {
    this.#count = count;
    if (Date.now() < this.#nextMs) return;
    this.#nextMs = Date.now() + PAUSE_MS[this.stream.isTTY ? "terminal" : "log"];
    this.#hasSpoken = true;
    this.#say(this.stream.isTTY ? "" : "\n");
  }

  end(): void {
    if (this.#hasSpoken) this.#say("\n");
  }

  #say(ending: string): void {
    const total = Math.max(this.total, this.#count);
    const [done, all] = [this.#count, total].map((count) => count.toLocaleString("en-US"));
    const share = `${done} of ${all} ${this.what} (${Math.floor((100 * this.#count) / total)}%)`;
    this.stream.write(
      `${this.stream.isTTY ? "\r" : ""}chio: ${this.total > 0 ? share : `${done} ${this.what}`}${ending}`,
    );
  }
}

/** Runs a job that tells how many receipts it has been through so far. */
export async function withProgress<Result>(
  job: (onProgress: (done: number) => void) => Promise<Result>,
  total?: number,
): Promise<Result> {
  const progress = new Progress("receipts", total);
  try {
    return await job((done) => progress.reach(done));
  } finally {
    progress.end();
  }
}
