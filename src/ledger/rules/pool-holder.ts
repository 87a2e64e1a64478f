/** The rules of a ledger that a pool funds: it loads an allocation once, and closes it for good. */

import { UsageError } from "../../core/errors.js";
import { MAX_UNCLOSED_ALLOCATIONS } from "../../core/limits.js";
import { formatMoney } from "../../core/money.js";
import { Refusal } from "../../core/refusal.js";
import {
  type Allocation,
  budgetNameOf,
  type ClosingStatement,
  type LedgerIdentity,
} from "../../receipts/allocation.js";
import type { LedgerEvent } from "../../receipts/metadata.js";
import type { SealedReceipt } from "../../receipts/sealing.js";
import type { Context, Operation, View } from "../operation.js";
import { fundings, type Loaded, loadedAllocations } from "../pools/rows.js";
import { mentioning } from "../row-pages.js";
import { type Agent, agents } from "../rows.js";
import { headOf, recordEvent } from "./log.js";
import {
  allocationAccount,
  hasEnded,
  isHere,
  NOT_THE_ORIGINAL,
  type StoreView,
  unclosedAllocations,
} from "./pool-funding.js";
import { allRotations, isKernelKey } from "./rotation.js";

export function identityOf(view: StoreView): LedgerIdentity {
  const { ledgerId, kernelKey } = headOf(view);
  return { ledger_id: ledgerId, kernel_key: kernelKey, store: view.storeIdentity };
}

/** Takes an allocation that `poolKey` is known to have signed. One that has ended loads too, so that it can be closed. */
export const loadAllocation: Operation<{ allocation: Allocation; poolKey: string; agent?: string }, SealedReceipt> = {
  name: "loadAllocation",
  decide(context, { allocation, poolKey, agent: named }) {
    const { books } = context;
    const { id, units, expires_at } = allocation;
    requireHolder(context, allocation, "load");
    if (books.get(loadedAllocations, id)) throw new Refusal("allocation_invalid", `${id} has already been loaded.`);
    const agent = fundedAgent(context, poolKey, named);
    const others = unclosedAllocations(context, agent.id).filter((other) => isHere(context, other));
    if (others.length >= MAX_UNCLOSED_ALLOCATIONS) {
      throw new UsageError(`${agent.id} has ${others.length} allocations. End one first, with: chio pool close ID`);
    }
    const loadedAfter = headOf(context).receiptCount;
    books.put(loadedAllocations, { id, allocation, poolKey, agent: agent.id, loadedAfter, isClosed: false });
    books.put(fundings, { id: agent.id, allocationIds: [...others.map((other) => other.id), id] });
    const name = budgetNameOf(id);
    const ended = hasEnded(context, { allocation }) ? ", but has ended and can only be closed" : "";
    const event: LedgerEvent = {
      type: "allocation_loaded",
      summary: `${id} was loaded with ${formatMoney(units)} for ${agent.id}${ended}`,
      allocation,
      rotations: allocation.holder.kernel_key === context.signer.publicKey ? undefined : allRotations(context),
      budgets: [{ name, window: "life" }],
      terms: [{ name, limit_units: units, expires_at }],
    };
    return recordEvent(context, event, agent);
  },
};

export type ClosingTotals = Omit<ClosingStatement, "receipt_count" | "receipts_hash">;

/** Ends all spending of an allocation, and gives its totals as of this point in the log. It can be repeated. */
export const closeAllocation: Operation<{ id: string }, { totals: ClosingTotals; loadedAfter: number }> = {
  name: "closeAllocation",
  decide(context, { id }) {
    const { books } = context;
    const loaded = heldHere(context, id);
    const allocationIds = books.require(fundings, loaded.agent).allocationIds.filter((other) => other !== id);
    books.put(fundings, { id: loaded.agent, allocationIds });
    books.put(loadedAllocations, { ...loaded, isClosed: true });
    const { spent, open, kept } = allocationAccount(context, loaded).balance;
    const log_size = headOf(context).receiptCount;
    const totals = { allocation_id: id, spent_units: spent, held_units: open + kept, log_size };
    return { totals, loadedAfter: loaded.loadedAfter };
  },
};

/** A step of its own, so that the receipts are gathered without the write lock. */
export const signClosing: Operation<ClosingStatement, SealedReceipt> = {
  name: "signClosing",
  decide(context, closing) {
    const { allocation_id: id, spent_units, held_units } = closing;
    const loaded = heldHere(context, id);
    context.books.put(loadedAllocations, { ...loaded, stated: { spent_units, held_units } });
    const summary = `${id} was closed with ${formatMoney(spent_units)} spent and ${formatMoney(held_units)} still held`;
    const agent = context.books.require(agents, loaded.agent);
    return recordEvent(context, { type: "allocation_closed", summary, closing }, agent);
  },
};

function heldHere(context: Context, id: string): Loaded {
  const loaded = context.books.require(loadedAllocations, id);
  requireHolder(context, loaded.allocation, "close");
  return loaded;
}

function requireHolder(context: Context, { id, holder }: Allocation, verb: string): void {
  const own = identityOf(context);
  const refusal = (problem: string) => new Refusal("allocation_invalid", `Cannot ${verb} ${id}: ${problem}.`);
  if (holder.ledger_id !== own.ledger_id) throw refusal(`it is for ${holder.ledger_id}, and this is ${own.ledger_id}`);
  if (holder.store !== own.store) throw refusal(NOT_THE_ORIGINAL);
  if (!isKernelKey(context, holder.kernel_key)) throw refusal("it names a key that was never this ledger's");
}

function fundedAgent({ books }: View, poolKey: string, named: string | undefined): Agent {
  const { sql, params } = mentioning({ pool: poolKey });
  const trusting = books
    .select(agents, `sponsor IS NULL AND ${sql}`, ...params)
    .filter(({ pool, isRetired }) => pool === poolKey && !isRetired);
  const [agent, another] = trusting.filter(({ id }) => named === undefined || id === named);
  if (agent && !another) return agent;
  if (trusting.length > 0) {
    throw new UsageError(`This pool funds ${trusting.map(({ id }) => id).join(", ")}. Name one with --agent.`);
  }
  throw new Refusal(
    "allocation_invalid",
    `No agent trusts the key that signed this allocation, ${poolKey}. ` +
      "If chio key prints that at the pool, give it as an agent's pool in chio.yaml, and run chio apply.",
  );
}
