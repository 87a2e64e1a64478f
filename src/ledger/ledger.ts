import type { Keyring } from "../core/signer.js";
import { Books } from "./books.js";
import type { Operation, View } from "./operation.js";
import { authorize } from "./rules/authorize.js";
import { close } from "./rules/close.js";
import { reconcile, redeem } from "./rules/nonces.js";
import { admitPartner } from "./rules/partners.js";
import { sweep } from "./rules/recovery.js";
import type { Query, Store } from "./store.js";
import { type Submitter, storeUnavailable, type Ticket } from "./writer.js";

/** The operations on every call's path, which a gateway runs on a thread of their own. */
export const CALL_OPERATIONS: readonly Operation[] = [authorize, close, redeem, reconcile, admitPartner, sweep];

/** The way in to one store: operations to change it, and rules or queries to read it. */
export class Ledger {
  readonly #store: Store;
  readonly #writer: Submitter;
  readonly #callWriter: Submitter;

  constructor(
    store: Store,
    readonly keyring: Keyring,
    writer: Submitter,
    callWriter = writer,
  ) {
    this.#store = store;
    this.#writer = writer;
    this.#callWriter = callWriter;
  }

  /** When this thread has nothing else to do meanwhile (`isAlone`), waking another would only add delay. */
  submit<Input, Result>(operation: Operation<Input, Result>, input: Input, isAlone = false): Ticket<Result> {
    const writer = !isAlone && CALL_OPERATIONS.includes(operation) ? this.#callWriter : this.#writer;
    return writer.submit(operation, input);
  }

  /** Resolves once the operation is durable. */
  commit<Input, Result>(operation: Operation<Input, Result>, input: Input, isAlone = false): Promise<Result> {
    return this.submit(operation, input, isAlone).result;
  }

  /** Runs a rule that only reads, without the write lock. */
  read<Result>(rule: (view: View) => Result): Promise<Result> {
    return this.reader()(rule);
  }

  /** Like `read`, for several rules in turn that share the rows already loaded. */
  reader(): <Result>(rule: (view: View) => Result) => Promise<Result> {
    const view = { books: new Books(this.#store), nowMs: Date.now() };
    return async (rule) => {
      const answer = await view.books.run(() => rule(view)).catch(rejectAsUnavailable);
      if (answer.status === "rejected") throw answer.reason;
      return answer.value;
    };
  }

  query<Result>(query: Query): Promise<Result[]> {
    return this.#store.query<Result>(query).catch(rejectAsUnavailable);
  }

  storeIdentity(): Promise<string> {
    return this.#store.identity().catch(rejectAsUnavailable);
  }

  async close(): Promise<void> {
    await this.#callWriter.close();
    await this.#writer.close();
    await this.#store.close();
  }
}

function rejectAsUnavailable(cause: unknown): never {
  throw storeUnavailable(cause);
}
