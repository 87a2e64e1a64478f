import { UsageError } from "../core/errors.js";
import { findReceipt, newestReceipts, receiptPages, type StoredReceipt } from "../ledger/history.js";
import type { Ledger } from "../ledger/ledger.js";
import type { AdmittedKeys } from "../receipts/admitted-keys.js";
import { describe } from "../receipts/describe.js";
import { OUTCOMES, type Outcome, type Receipt } from "../receipts/receipt.js";

/** A signed receipt that can explain itself. As JSON it is exactly what was signed. */
export type DescribedReceipt = Receipt & { describe(): string };

export interface ReceiptQuery {
  agent?: string | { name: string };
  outcome?: Outcome;
  since?: Date;
  /** Continues after this receipt, the last of an earlier page. */
  before?: string | { id: string };
  limit?: number;
}

/** The receipt log, for reading. */
export class History {
  readonly #ledger: Ledger;
  readonly #admitted: () => AdmittedKeys;

  constructor(ledger: Ledger, admitted: () => AdmittedKeys) {
    this.#ledger = ledger;
    this.#admitted = admitted;
  }

  /** Every matching receipt, newest first. For a long history, pass a `limit` or use `iterate`. */
  async receipts(query: ReceiptQuery = {}): Promise<DescribedReceipt[]> {
    const receipts: DescribedReceipt[] = [];
    for await (const receipt of this.iterate(query)) receipts.push(receipt);
    return receipts;
  }

  /** The same as `receipts`, read a page at a time. */
  async *iterate({ agent, outcome, since, before, limit }: ReceiptQuery = {}): AsyncGenerator<DescribedReceipt> {
    if (outcome !== undefined && !OUTCOMES.includes(outcome)) {
      throw new UsageError(`"${outcome}" is not an outcome. Use one of: ${OUTCOMES.join(", ")}.`);
    }
    const filter = {
      agent: typeof agent === "object" ? agent.name : agent,
      outcome,
      since: since && Math.floor(since.getTime() / 1000),
    };
    const last = before && (await findReceipt(this.#ledger, typeof before === "object" ? before.id : before));
    for await (const stored of newestReceipts(this.#ledger, filter, { before: last ? last.seq : undefined, limit })) {
      yield this.describable(stored);
    }
  }

  /** One receipt, by an unambiguous prefix of either of its ids. */
  async receipt(id: string): Promise<DescribedReceipt> {
    return this.describable(await findReceipt(this.#ledger, id));
  }

  /** Every receipt in log order, each as its canonical JSON, a page at a time. */
  async *export(): AsyncGenerator<string[]> {
    for await (const page of receiptPages(this.#ledger)) yield page.map(({ json }) => json);
  }

  /** @internal */
  describable({ json }: Pick<StoredReceipt, "json">): DescribedReceipt {
    const receipt = JSON.parse(json);
    // Not enumerable, so that it is no part of what is verified, compared or serialised.
    return Object.defineProperty(receipt, "describe", { value: () => describe(receipt, this.#admitted()) });
  }
}
