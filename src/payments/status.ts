import { UsageError } from "../core/errors.js";
import { CURRENCY, formatAmount } from "../core/money.js";
import { Abbreviation } from "../ledger/abbreviations.js";
import { CANDIDATES_TO_SHOW } from "../ledger/history.js";
import type { Ledger } from "../ledger/ledger.js";
import type { View } from "../ledger/operation.js";
import { EVERY_ROW, mentioning, rowPages } from "../ledger/row-pages.js";
import { charges, holds } from "../ledger/rows.js";
import { receiptIdOfHold } from "../ledger/rules/log.js";
import type { Flow, Price } from "./adapter.js";
import { SETTLEMENT_STATUSES, type Settlement, type SettlementStatus, settlements } from "./rows.js";

/** Where the quote, the rail and the ledger disagree. */
export type Mismatch =
  | "amount_differs"
  | "conversion_failed"
  | "charge_differs"
  | "paid_not_delivered"
  | "delivered_not_paid"
  | "refund_reported"
  | "needs_operator";

/** A payment for people. Amounts are decimal strings in `currency`, but for `price`. */
export interface PaymentStatus {
  /** The hold's id. */
  id: string;
  status: SettlementStatus;
  rail: string;
  flow: Flow;
  agent: string;
  seller: string;
  price: string;
  currency: string;
  quoted: string;
  /** What the rail showed to be paid. Absent while it has shown nothing. */
  observed?: string;
  charged: string;
  held: string;
  mismatches: Mismatch[];
  reference?: string;
  reason?: string;
  order_status?: string;
  execution_nonce_ref: string;
  receipt_id: string;
  opened_at: string;
}

export interface PaymentQuery {
  status?: SettlementStatus;
  agent?: string;
  /** Only payments with a mismatch. */
  mismatched?: boolean;
  /** Continues after this payment's id. */
  before?: string;
}

/** Newest first, read a page at a time. */
export async function* allPayments(ledger: Ledger, query: PaymentQuery = {}): AsyncGenerator<PaymentStatus> {
  const { status, agent, mismatched } = query;
  if (status !== undefined && !SETTLEMENT_STATUSES.includes(status)) {
    throw new UsageError(`A payment's status is one of: ${SETTLEMENT_STATUSES.join(", ")}.`);
  }
  const ofAgent = agent === undefined ? EVERY_ROW : mentioning({ agent });
  const condition = { sql: `status LIKE ? AND ${ofAgent.sql}`, params: [status ?? "%", ...ofAgent.params] };
  for await (const rows of rowPages(ledger, settlements, condition, query.before ?? "~")) {
    const page = await ledger.read((view) => statusesOf(view, rows));
    yield* page.filter(
      (it) => (agent === undefined || it.agent === agent) && (!mismatched || it.mismatches.length > 0),
    );
  }
}

/** By a prefix of its hold's id, or of its call's receipt or request id. */
export async function findSettlement(ledger: Ledger, typed: string): Promise<Settlement> {
  const wanted = new Abbreviation("hold", typed);
  return wanted.among(
    await ledger.read(({ books }) => books.select(settlements, ...wanted.in("id", CANDIDATES_TO_SHOW))),
    "payment",
  );
}

export function statusesOf(view: View, rows: Settlement[]): PaymentStatus[] {
  for (const { id } of rows) {
    view.books.want(holds, id);
    view.books.want(charges, id);
  }
  return rows.map((row) => statusOf(view, row));
}

export function statusOf({ books }: View, settlement: Settlement): PaymentStatus {
  const { id, status, rail, flow, agent, seller, reference, reason, observedUnits } = settlement;
  const hold = books.get(holds, id);
  const charged = hold ? 0 : (books.get(charges, id)?.cost ?? observedUnits ?? settlement.heldUnits);
  return {
    ...{ id, status, rail, flow, agent, seller },
    price: formatPrice(settlement.price),
    currency: CURRENCY,
    quoted: formatAmount(settlement.quotedUnits),
    observed: observedUnits === undefined ? undefined : formatAmount(observedUnits),
    charged: formatAmount(charged),
    held: formatAmount(hold?.exposure ?? 0),
    mismatches: mismatchesOf(settlement, charged, hold !== undefined),
    reference,
    reason,
    order_status: settlement.order?.status,
    execution_nonce_ref: settlement.nonceId,
    receipt_id: receiptIdOfHold(id),
    opened_at: new Date(settlement.openedMs).toISOString(),
  };
}

function mismatchesOf(settlement: Settlement, charged: number, isHeld: boolean): Mismatch[] {
  const { status, price, observedAmount, observedUnits, isDelivered, hasLapsed, order } = settlement;
  const found: Record<Mismatch, unknown> = {
    amount_differs: status === "settled" && observedAmount !== price.amount,
    conversion_failed: status === "settled" && observedUnits === undefined,
    charge_differs: observedUnits !== undefined && observedUnits !== charged,
    paid_not_delivered: status === "settled" && !isDelivered,
    delivered_not_paid: status === "failed" && isDelivered,
    refund_reported: order?.refunded,
    needs_operator: hasLapsed && isHeld,
  };
  return (Object.keys(found) as Mismatch[]).filter((name) => found[name]);
}

export function formatPrice({ amount, decimals, currency }: Price): string {
  const digits = amount.padStart(decimals + 1, "0");
  const point = digits.length - decimals;
  const fraction = digits.slice(point).replace(/(?<=\d\d)0+$/, "");
  return `${currency} ${digits.slice(0, point)}${fraction && `.${fraction}`}`;
}
