/** A short job stays silent, and a log gets fewer lines than a terminal. */
const QUIET_MS = 1000;
const PAUSE_MS = { terminal: 200, log: 5000 };

/** Says on standard error how far a long job has come. */
export class Progress {
  readonly #stream: NodeJS.WriteStream;
  #count = 0;
  #nextMs = Date.now() + QUIET_MS;
  #hasSpoken = false;

  constructor(
    private readonly what: string,
    private readonly total: number,
    stream: NodeJS.WriteStream = process.stderr,
  ) {
    this.#stream = stream;
  }

  advance(count: number): void {
    this.#count += count;
    if (Date.now() < this.#nextMs) return;
    this.#nextMs = Date.now() + PAUSE_MS[this.#stream.isTTY ? "terminal" : "log"];
    this.#hasSpoken = true;
    this.#say(this.#stream.isTTY ? "" : "\n");
  }

  end(): void {
    if (this.#hasSpoken) this.#say("\n");
  }

  #say(ending: string): void {
    const total = Math.max(this.total, this.#count);
    const [done, all] = [this.#count, total].map((count) => count.toLocaleString("en-US"));
    const line = `chio: ${done} of ${all} ${this.what} (${Math.floor((100 * this.#count) / total)}%)`;
    this.#stream.write(`${this.#stream.isTTY ? "\r" : ""}${line}${ending}`);
  }
}
