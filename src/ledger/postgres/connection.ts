import type { Socket } from "node:net";
import pg from "pg";
import { withDeadline } from "../../core/deadline.js";
import { messageOf } from "../../core/errors.js";
import { STORE_ANSWER_MS, STORE_CONNECT_MS } from "../../core/limits.js";
import { fromStored } from "./text.js";

export type Statement = string | pg.QueryConfig<unknown[]>;

const { INT8, NUMERIC, TEXT } = pg.types.builtins;

/** One session with one server. It is never mended: whoever finds it lost opens another. */
export class Connection {
  readonly #client: pg.Client;
  #loss: Error | undefined;

  private constructor(url: string) {
    this.#client = new pg.Client({
      connectionString: url,
      fallback_application_name: "chio",
      connectionTimeoutMillis: STORE_CONNECT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: STORE_ANSWER_MS,
      pipeline: true,
    });
    // Every integer in the ledger is exact in a double.
    for (const type of [INT8, NUMERIC]) this.#client.setTypeParser(type, Number);
    this.#client.setTypeParser(TEXT, fromStored);
    this.#client.on("error", (error) => this.abandon(error));
  }

  static async open(url: string): Promise<Connection> {
    const connection = new Connection(url);
    try {
      await connection.#client.connect();
    } catch (error) {
      connection.abandon();
      const lacksPassword = messageOf(error).includes("client password must be a");
      throw lacksPassword ? new Error("the server asks for a password; put it in the URL or in PGPASSWORD") : error;
    }
    // Like an open SQLite file, an idle connection keeps no process alive. The deadline of a busy one does.
    (connection.#client.connection.stream as Socket).unref();
    return connection;
  }

  get isLost(): boolean {
    return this.#loss !== undefined;
  }

  /** Sends the statements in one round trip, and gives the rows of the last. */
  async run<Result>(statements: Statement[], deadlineMs = STORE_ANSWER_MS): Promise<Result[]> {
    if (this.#loss) throw this.#loss;
    const { stream } = this.#client.connection;
    stream.cork();
    const answers = Promise.all(statements.map((statement) => this.#client.query(statement)));
    stream.uncork();
    const results = await withDeadline(answers, deadlineMs, () => {
      const silence = new Error(`the database did not answer in ${deadlineMs / 1000} s`);
      this.abandon(silence);
      throw silence;
    });
    return results.at(-1)?.rows ?? [];
  }

  /** Runs statements of which the last gives exactly one row. */
  async one<Result>(statements: Statement[]): Promise<Result> {
    const [row] = await this.run<Result>(statements);
    if (row === undefined) throw new Error("the database gave no row where one was certain");
    return row;
  }

  /** Hangs up at once. The server rolls back whatever is not committed. */
  abandon(reason = new Error("the connection was closed")): void {
    this.#loss ??= reason;
    this.#client.connection.stream.destroy();
  }

  async close(): Promise<void> {
    if (!this.#loss) {
      // Once the goodbye is sent, there is no need to wait for the server's process to end.
      const sent = new Promise((resolve) => this.#client.connection.stream.once("finish", resolve));
      await withDeadline(Promise.race([sent, this.#client.end()]), STORE_CONNECT_MS, () => {});
    }
    this.abandon();
  }
}
