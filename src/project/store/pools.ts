import { parseDurationMs } from "../../core/duration.js";
import { UsageError } from "../../core/errors.js";
import { hasBigInteger, isObject } from "../../core/json.js";
import { parseMoney } from "../../core/money.js";
import { Refusal } from "../../core/refusal.js";
import { PUBLIC_KEY } from "../../core/signature.js";
import type { Ledger } from "../../ledger/ledger.js";
import { checkHandedBack, handBack } from "../../ledger/pools/closing.js";
import { holdIdOf, slices } from "../../ledger/pools/rows.js";
import { type AllocationStatus, allAllocations, findAllocationId } from "../../ledger/pools/status.js";
import { identityOf, loadAllocation } from "../../ledger/rules/pool-holder.js";
import { allocate, settleSlice } from "../../ledger/rules/pool-slices.js";
import type { LedgerIdentity } from "../../receipts/allocation.js";
import type { Receipt } from "../../receipts/receipt.js";
import { hasValidSeal } from "../../receipts/sealing.js";
import type { DescribedReceipt, History } from "../evidence/history.js";

export interface AllocationTerms {
  /** What `identity()` gives at the ledger that is to spend it. */
  to: LedgerIdentity;
  amount: string;
  /** Like `2h`. An allocation never outlasts the pool's window. */
  expiresIn?: string;
}

/** Both sides of a pool. What passes between them is JSON, by whatever road the operator likes. */
export class Pools {
  readonly #ledger: Ledger;
  readonly #history: History;

  /** @internal */
  constructor(ledger: Ledger, history: History) {
    this.#ledger = ledger;
    this.#history = history;
  }

  /** What a pool needs to know to allocate to this ledger. It holds no secret. */
  async identity(): Promise<LedgerIdentity> {
    const storeIdentity = await this.#ledger.storeIdentity();
    return this.#ledger.read((view) => identityOf({ ...view, storeIdentity }));
  }

  /** At the pool: holds a slice of a budget. The receipt is the signed allocation. */
  async allocate(budget: string, { to, amount, expiresIn }: AllocationTerms): Promise<DescribedReceipt> {
    const expiresInMs = expiresIn === undefined ? undefined : parseDurationMs(String(expiresIn));
    if (expiresInMs === 0) throw new UsageError("An allocation's lifetime must be above zero.");
    const request = { budget, units: parseMoney(String(amount)), holder: readIdentity(to), expiresInMs };
    return this.#history.describable(await this.#ledger.commit(allocate, request));
  }

  /** At the pool: a signed allocation again, as after its file was lost. */
  async allocation(id: string): Promise<DescribedReceipt> {
    const holdId = holdIdOf(await findAllocationId(this.#ledger, "pool", id));
    return this.#history.receipt(await this.#ledger.read(({ books }) => books.require(slices, holdId).receiptId));
  }

  /** At the holder. `agent` is needed only if the pool funds several. */
  async load(signed: unknown, { agent }: { agent?: string } = {}): Promise<DescribedReceipt> {
    if (!hasValidSeal(signed))
      throw new Refusal("allocation_invalid", "This is no allocation, or it has been changed.");
    const { type, allocation } = signed.metadata?.ledger_event ?? {};
    if (type !== "allocation_granted" || !isObject(allocation?.holder) || hasBigInteger(allocation)) {
      throw new Refusal("allocation_invalid", "This receipt is no allocation. Load what chio pool allocate printed.");
    }
    const request = { allocation, poolKey: signed.kernel_key, agent };
    return this.#history.describable(await this.#ledger.commit(loadAllocation, request));
  }

  /** At the holder: once iterated, ends an allocation for good, and yields its receipts and the closing statement. */
  async *close(id: string): AsyncGenerator<Receipt> {
    const allocationId = await findAllocationId(this.#ledger, "holder", id);
    for await (const json of handBack(this.#ledger, allocationId)) yield JSON.parse(json);
  }

  /** At the pool: checks what `close` gave, charges what was spent, and frees what is neither spent nor held. */
  async settle(handedBack: Iterable<unknown> | AsyncIterable<unknown>): Promise<DescribedReceipt> {
    const checked = await checkHandedBack(this.#ledger, handedBack);
    return this.#history.describable(await this.#ledger.commit(settleSlice, checked));
  }

  list(): Promise<AllocationStatus[]> {
    return allAllocations(this.#ledger);
  }
}

/** A slice for a mistyped ledger could never be closed, so the shape is checked strictly. */
function readIdentity(typed: unknown): LedgerIdentity {
  const { ledger_id, kernel_key, store } = isObject(typed) ? typed : {};
  if (
    matches(ledger_id, /^ledger-[\da-f-]{36}$/) &&
    matches(kernel_key, PUBLIC_KEY) &&
    matches(store, /^[\da-f]{64}$/)
  ) {
    return { ledger_id, kernel_key, store };
  }
  throw new UsageError("This does not name a ledger. Give what chio pool identity prints there.");
}

function matches(value: unknown, pattern: RegExp): value is string {
  return typeof value === "string" && pattern.test(value);
}
