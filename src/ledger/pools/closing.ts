/** What a ledger hands back to its pool: every receipt that touched the allocation, then the closing statement. */

import { createHash } from "node:crypto";
import { MAX_AMOUNT_UNITS } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import { type Allocation, budgetNameOf, type ClosingStatement } from "../../receipts/allocation.js";
import { verifyReceipt } from "../../receipts/integrity.js";
import { type Receipt, spentBy } from "../../receipts/receipt.js";
import { keyPeriods } from "../../receipts/rotation.js";
import { hasValidSeal } from "../../receipts/sealing.js";
import { checkAuthoritativeSpend } from "../../receipts/spend-check.js";
import { receiptPages } from "../history.js";
import type { Ledger } from "../ledger.js";
import { closeAllocation, signClosing } from "../rules/pool-holder.js";
import { holdIdOf, slices } from "./rows.js";

/** Closes an allocation, and yields what to hand back as canonical JSON, in flat memory. */
export async function* handBack(ledger: Ledger, id: string): AsyncGenerator<string> {
  const { totals, loadedAfter } = await ledger.commit(closeAllocation, { id });
  const tally = new Tally();
  for await (const page of receiptPages(ledger, loadedAfter)) {
    for (const { seq, json } of page) {
      const receipt: Receipt | undefined = seq <= totals.log_size && json.includes(id) ? JSON.parse(json) : undefined;
      if (!receipt || !touches(receipt, id)) continue;
      tally.add(receipt);
      yield json;
    }
  }
  yield (await ledger.commit(signClosing, { ...totals, ...tally.finish() })).json;
}

/** Gives the closing statement only if the named ledger signed it, and the receipts before it prove its figures. */
export async function checkHandedBack(
  ledger: Ledger,
  records: Iterable<unknown> | AsyncIterable<unknown>,
): Promise<{ closing: ClosingStatement; statementId: string }> {
  const tally = new Tally();
  let allocation: Allocation | undefined;
  let statement: Receipt | undefined;
  for await (const record of records) {
    if (statement) throw rejection("something follows the closing statement; settle one file at a time");
    allocation ??= await allocationNamedBy(ledger, record);
    const receipt = checkReceipt(record, allocation, tally.count + 1);
    if (receipt.metadata?.ledger_event?.type === "allocation_closed") statement = receipt;
    else tally.add(receipt);
  }
  const closing = statement?.metadata?.ledger_event?.closing;
  if (!statement || !closing) throw rejection("it does not end with a closing statement, and may have been cut short");
  const { receipt_count, receipts_hash } = tally.finish();
  if (closing.allocation_id !== allocation?.id) throw rejection("the statement is for another allocation");
  if (closing.receipt_count !== receipt_count || closing.receipts_hash !== receipts_hash) {
    throw rejection(`its ${receipt_count} receipts are not the ${closing.receipt_count} that the statement lists`);
  }
  if (closing.spent_units !== tally.spent) throw rejection("the receipts do not add up to the statement's spend");
  if (![closing.spent_units, closing.held_units, closing.log_size].every(isAmount)) {
    throw rejection("a figure in the statement is out of range");
  }
  return { closing, statementId: statement.id };
}

/** The first record is the receipt of the loading. The terms that count are the pool's own. */
async function allocationNamedBy(ledger: Ledger, record: unknown): Promise<Allocation> {
  if (!hasValidSeal(record)) throw rejection("its first record is no receipt, or has been changed");
  const event = record.metadata?.ledger_event;
  const id = event?.type === "allocation_loaded" ? event.allocation?.id : undefined;
  if (typeof id !== "string") throw rejection("it does not start as the output of chio pool close does");
  const slice = await ledger.read(({ books }) => books.get(slices, holdIdOf(id)));
  if (!slice) throw rejection("this pool made no such allocation");
  // The holder may have rotated its key while the allocation was on its way.
  const { holder } = slice.allocation;
  const rotations = Array.isArray(event?.rotations)
    ? event.rotations.filter((it) => it?.ledger_id === holder.ledger_id)
    : [];
  const kernel_key = keyPeriods(holder.kernel_key, rotations).at(-1)?.key ?? holder.kernel_key;
  return { ...slice.allocation, holder: { ...holder, kernel_key } };
}

/** A charge counts only as authoritative spend. Other receipts move no money, or adjust a call's cost afterwards. */
function checkReceipt(record: unknown, { id, holder }: Allocation, position: number): Receipt {
  const isCharge = Boolean((record as Partial<Receipt> | null)?.metadata?.financial?.cost_charged);
  const check = isCharge
    ? checkAuthoritativeSpend(record, holder.kernel_key, { minimumGuarantee: "partition_escrowed" })
    : verifyReceipt(record, holder.kernel_key);
  if (!check.ok) throw rejection(`receipt ${position} fails with ${check.reason}`);
  const { budget_authority, ledger_event } = check.receipt.metadata ?? {};
  const isOfThis = isCharge
    ? budget_authority?.allocation_id === id
    : touches(check.receipt, id) || ledger_event?.type === "allocation_closed";
  if (!isOfThis) throw rejection(`receipt ${position} is not backed by ${id}`);
  return check.receipt;
}

function touches({ metadata }: Receipt, allocationId: string): boolean {
  const budgets = metadata?.budgets ?? metadata?.ledger_event?.budgets;
  return Array.isArray(budgets) && budgets.some((budget) => budget?.name === budgetNameOf(allocationId));
}

function isAmount(figure: number): boolean {
  return Number.isInteger(figure) && figure >= 0 && figure <= MAX_AMOUNT_UNITS;
}

function rejection(problem: string): Refusal {
  return new Refusal("allocation_invalid", `Nothing was settled: ${problem}.`);
}

class Tally {
  count = 0;
  spent = 0;
  readonly #hash = createHash("sha256");

  add(receipt: Receipt): void {
    this.count++;
    this.spent += spentBy(receipt);
    this.#hash.update(receipt.id);
  }

  finish(): Pick<ClosingStatement, "receipt_count" | "receipts_hash"> {
    return { receipt_count: this.count, receipts_hash: this.#hash.digest("hex") };
  }
}
