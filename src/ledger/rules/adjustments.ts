import { UsageError } from "../../core/errors.js";
import { MAX_AMOUNT_UNITS } from "../../core/limits.js";
import { formatMoney } from "../../core/money.js";
import type { LedgerEvent } from "../../receipts/metadata.js";
import { type Receipt, shortIdOf } from "../../receipts/receipt.js";
import type { SealedReceipt } from "../../receipts/sealing.js";
import type { Context, Operation } from "../operation.js";
import { slices } from "../pools/rows.js";
import { agents, type Charge, charges, HEAD_ID, type Hold, heads, holds } from "../rows.js";
import { resetTime } from "../windows.js";
import { accountOf, limitOf, post, postNow, prefetchAccount } from "./accounts.js";
import { activeAgent } from "./agents.js";
import { receiptOfHold, recordEvent, secondsOf } from "./log.js";

/** Removes a hold, turning `spent` of it into spend. */
export function release(context: Context, hold: Hold, spent: number): void {
  refusePledged(hold);
  post(context, hold, hold.owner ? { open: -hold.exposure, spent } : { kept: -hold.exposure, spent });
  context.books.delete(holds, hold.id);
}

/** Sets what a closed call costs, in the budgets and windows that its hold debited, and signs the change. */
export function adjustCharge(context: Context, charge: Charge, cost: number, event: LedgerEvent): SealedReceipt {
  const { id, agent, atMs, budgets, exposure, requestKey, reportedIn } = charge;
  const spent = cost - charge.cost;
  post(context, charge, { spent });
  context.books.put(charges, { id, agent, atMs, budgets, exposure, requestKey, reportedIn, cost });
  const amounts: Partial<LedgerEvent> = {
    hold_id: id,
    budgets,
    counted_at: secondsOf(atMs),
    spent_units: spent,
    guarantee_level: "advisory_posthoc",
  };
  return recordEvent(context, { ...amounts, ...event }, context.books.require(agents, agent));
}

interface Adjustment {
  units: number;
  /** The operator's own words, for the record. */
  note?: string;
}

/** An operator says what a call with an unknown outcome really cost. */
export const settleHold: Operation<Adjustment & { holdId: string }, SealedReceipt> = {
  name: "settleHold",
  decide(context, { holdId, units, note }) {
    refuseSlice(context, holdId);
    const hold = context.books.get(holds, holdId);
    if (!hold) throw new UsageError(`The hold ${holdId} is already closed.`);
    if (hold.owner) throw new UsageError(`The call behind ${holdId} is still in flight, and will close its own hold.`);
    if (units > hold.exposure) {
      const held = formatMoney(hold.exposure);
      throw new UsageError(`The hold is ${held}, and a charge stops there. Settle it, then use chio correct for more.`);
    }
    release(context, hold, 0);
    const summary = withNote(
      `the operator settled a hold of ${formatMoney(hold.exposure)} at ${formatMoney(units)}`,
      note,
    );
    const event = { type: "hold_settled", summary, released_units: hold.exposure } as const;
    return adjustCharge(context, { ...hold, cost: 0 }, units, event);
  },
};

/** An operator says what a closed call should have cost, as after a wrong price. */
export const correctCharge: Operation<Adjustment & { holdId: string }, SealedReceipt> = {
  name: "correctCharge",
  decide(context, { holdId, units, note }) {
    refuseSlice(context, holdId);
    if (context.books.get(holds, holdId)) {
      throw new UsageError(`That call is still held. Use: chio hold settle ${holdId} --amount MONEY`);
    }
    const charge = context.books.get(charges, holdId) ?? chargeOnReceipt(context, holdId);
    refusePledged(charge);
    const summary = `the operator corrected a charge of ${formatMoney(charge.cost)} to ${formatMoney(units)}`;
    return adjustCharge(context, charge, units, { type: "correction", summary: withNote(summary, note) });
  },
};

/** Raises an agent's limit until its window ends. */
export const topUp: Operation<Adjustment & { agent: string }, SealedReceipt> = {
  name: "topUp",
  prefetch(context, { agent }) {
    context.books.want(heads, HEAD_ID);
    context.books.want(agents, agent);
    prefetchAccount(context, agent, context.nowMs);
  },
  decide(context, { agent: name, units, note }) {
    const account = accountOf(context, activeAgent(context, name));
    if (units === 0) throw new UsageError("A top-up must be more than zero.");
    if (limitOf(account) + units > MAX_AMOUNT_UNITS) {
      throw new UsageError(`A limit can be ${formatMoney(MAX_AMOUNT_UNITS)} at most.`);
    }
    const budgets = postNow(context, [account], { granted: units });
    const reset = resetTime(account.balance);
    const summary = withNote(
      `the operator added ${formatMoney(units)} to ${name}${reset ? ` until ${reset}` : ""}`,
      note,
    );
    const counted_at = secondsOf(context.nowMs);
    return recordEvent(context, { type: "top_up", summary, budgets, counted_at, granted_units: units }, account.agent);
  },
};

/** An operator takes back all or part of a top-up, from the window that it was added to. What was spent stays spent. */
export const correctTopUp: Operation<Adjustment & { receipt: Receipt }, SealedReceipt> = {
  name: "correctTopUp",
  decide(context, { receipt, units, note }) {
    const { books } = context;
    const { budgets = [], counted_at = 0, granted_units: added = 0 } = receipt.metadata?.ledger_event ?? {};
    const [id, agent] = [shortIdOf(receipt), budgets[0]?.name];
    if (!agent || added <= 0) throw new UsageError("That is a correction. Name the top-up's own receipt.");
    const before = books.get(charges, id)?.cost ?? added;
    if (units >= before) {
      throw new UsageError(`That top-up is ${formatMoney(before)}, and can only be lowered. To add more: chio topup`);
    }
    const corrected: Charge = { id, agent, atMs: counted_at * 1000, budgets, exposure: added, cost: units };
    books.put(charges, corrected);
    post(context, corrected, { granted: units - before });
    const change = `from ${formatMoney(before)} to ${formatMoney(units)}`;
    const summary = withNote(`the operator lowered the top-up ${id} of ${agent} ${change}`, note);
    const event = { type: "top_up", summary, budgets, counted_at, granted_units: units - before } as const;
    return recordEvent(context, event, books.require(agents, agent));
  },
};

function refusePledged({ id, isPledged }: Hold | Charge): void {
  if (!isPledged) return;
  throw new UsageError(
    `${id} backs a payment that may still go through, so only its rail can end it. Ask the rail with: chio payment check`,
  );
}

/** The other ledger may be spending the slice at this moment, whatever the pool's operator believes. */
function refuseSlice({ books }: Context, holdId: string): void {
  const { id, holder } = books.get(slices, holdId)?.allocation ?? {};
  if (!holder) return;
  throw new UsageError(
    `That is the allocation ${id}. Only a closing statement from ${holder.ledger_id} changes it: chio pool settle FILE`,
  );
}

function chargeOnReceipt(context: Context, holdId: string): Charge {
  const sealed = receiptOfHold(context, holdId);
  const { metadata }: Partial<Receipt> = JSON.parse(sealed?.json ?? "{}");
  const { attribution, budgets, budget_authority, execution_nonce } = metadata ?? {};
  const terminal = budget_authority?.terminal;
  if (!attribution || !budgets || !execution_nonce || terminal?.disposition !== "reconciled") {
    throw new UsageError("Only a call that was dispatched has a charge to correct.");
  }
  return {
    id: holdId,
    agent: attribution.agent,
    atMs: execution_nonce.issued_at * 1000,
    budgets,
    exposure: terminal.exposure_units,
    cost: terminal.realized_spend_units,
    reportedIn: sealed?.id,
  };
}

function withNote(summary: string, note: string | undefined): string {
  return note ? `${summary}: ${note}` : summary;
}
