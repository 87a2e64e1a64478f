import { Refusal } from "../../core/refusal.js";
import type { Operation, View } from "../../ledger/operation.js";
import { agents } from "../../ledger/rows.js";
import { recordEvent } from "../../ledger/rules/log.js";
import { defineTable } from "../../ledger/store.js";
import { type Settlement, settlements } from "../rows.js";
import { formatPrice } from "../status.js";
import type { OrderUpdate } from "./messages.js";

/** Leads from a merchant's session to the hold that pays for it. */
const checkouts = defineTable<{ id: string; holdId: string }>("checkouts");

/** A seller's name has no spaces, so one merchant cannot name another's session. */
const keyOf = (seller: string, sessionId: string) => `${seller} ${sessionId}`;

/** Gives whether the session is this hold's. A merchant that hands out an old session is not paid for it again. */
export const claimSession: Operation<{ seller: string; sessionId: string; holdId: string }, boolean> = {
  name: "claimSession",
  decide({ books }, { seller, sessionId, holdId }) {
    const id = keyOf(seller, sessionId);
    if (books.get(checkouts, id)) return false;
    books.put(checkouts, { id, holdId });
    return true;
  },
};

export function settlementOfSession({ books }: View, seller: string, sessionId: string): Settlement | undefined {
  const checkout = books.get(checkouts, keyOf(seller, sessionId));
  return checkout && books.get(settlements, checkout.holdId);
}

/** Records what a merchant says of an order. It moves no money: a refund is credited by an operator who has seen it. */
export const recordOrder: Operation<{ holdId: string; order: OrderUpdate }, null> = {
  name: "recordOrder",
  decide(context, { holdId, order: { status = "created", adjustments = [] } }) {
    const settlement = context.books.get(settlements, holdId);
    if (!settlement) throw new Refusal("settlement_refused", `No payment is recorded for ${holdId}.`);
    const refunds = adjustments.filter((it) => /refund/.test(it.type) && it.status === "completed");
    // Events can arrive out of order, and an older one must not hide a refund.
    const total = Math.max(
      Number(settlement.order?.refunded ?? 0),
      refunds.reduce((sum, it) => sum + Math.abs(it.amount ?? 0), 0),
    );
    const refunded = total > 0 ? String(total) : undefined;
    if (settlement.order?.status === status && settlement.order.refunded === refunded) return null;

    context.books.put(settlements, { ...settlement, order: { status, refunded } });
    const refund = refunded ? `, with ${formatPrice({ ...settlement.price, amount: refunded })} refunded` : "";
    const { rail, reference: payment_reference, nonceId: execution_nonce_ref } = settlement;
    const event = {
      type: "settlement",
      summary: `${settlement.seller} reports the order as ${status}${refund}`,
      settlement: {
        rail,
        settlement_status: settlement.status,
        payment_reference,
        hold_ref: holdId,
        execution_nonce_ref,
      },
    } as const;
    recordEvent(context, event, context.books.require(agents, settlement.agent));
    return null;
  },
};
