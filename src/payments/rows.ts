import type { JsonObject } from "../core/json.js";
import { defineTable } from "../ledger/store.js";
import type { PaymentTerms } from "./adapter.js";

export const SETTLEMENT_STATUSES = ["pending", "settled", "failed"] as const;
export type SettlementStatus = (typeof SETTLEMENT_STATUSES)[number];

/** One payment, under the id of its hold. It is written before anything of value leaves, and is never deleted. */
export interface Settlement<Details extends JsonObject = JsonObject> extends PaymentTerms {
  id: string;
  nonceId: string;
  status: SettlementStatus;
  agent: string;
  resource: string;
  openedMs: number;
  closedMs?: number;
  /** What the adapter needs to find the payment again. It holds nothing that could be spent. */
  details: Details;
  /** The rail's name for the payment, such as a transaction hash. */
  reference?: string;
  /** Why it is still pending, or failed. */
  reason?: string;
  heldUnits: number;
  /** The price, converted when the hold was taken. */
  quotedUnits: number;
  /** What the rail showed to be paid, in the price's own steps and converted. */
  observedAmount?: string;
  observedUnits?: number;
  /** Whether the agent got what it paid for. */
  isDelivered?: boolean;
  /** Set once the authorization has run out with no proof either way, which leaves the decision to an operator. */
  hasLapsed?: boolean;
  /** What the seller last said of the order, with any refund in the price's own steps. */
  order?: { status: string; refunded?: string };
  /** The receipt that recorded how the payment ended. */
  receiptId?: string;
  /** When the watchdog next asks the rail. */
  checkAtMs?: number;
}

export const settlements = defineTable<Settlement>("settlements", {
  status: (settlement) => settlement.status,
  check_at_ms: (settlement) => settlement.checkAtMs ?? null,
});
