import type { JsonObject } from "../core/json.js";
import type { Clearance } from "./gate.js";
import type { Settlement } from "./rows.js";

/** An amount in a rail's own terms: `amount` whole steps of 10^-`decimals` of `currency`. */
export type Price = { amount: string; decimals: number; currency: string };

/**
 * When the money moves. With `prepay` it is what starts the call. With the other two it goes out
 * only through the settlement gate, whether it was set aside on the rail beforehand or not.
 */
export type Flow = "prepay" | "hold_and_capture" | "settle_afterwards";

/** What is to be paid, to whom and how. It is fixed before the call, and holds no secret. */
export type PaymentTerms = {
  rail: string;
  flow: Flow;
  seller: string;
  price: Price;
  /** The seller's account on the rail. */
  payee?: string;
  /** A token, as a CAIP-19 id. */
  asset?: string;
};

/** A rail's answer. A `reason` goes on a receipt, so it is in our words and never the other side's. */
export type Observation =
  /** Proven paid. `amount` is in the price's own steps, and is the price if absent. `isDelivered` is for a rail that sees orders too. */
  | { status: "settled"; reference: string; amount?: string; isDelivered?: boolean }
  /** Proven not paid, and never able to be. Nothing else frees the money. */
  | { status: "failed"; reason: string; reference?: string }
  /** `hasLapsed` says that the authorization can no longer be used, so that an operator may decide. */
  | { status: "pending"; reason: string; reference?: string; hasLapsed?: boolean };

/** One payment rail. It reports and it pays, and has no way to admit a call. */
export interface PaymentAdapter<Details extends JsonObject = JsonObject> {
  readonly rail: string;
  /** Asks the rail what became of a payment. It pays nobody. If it throws, the payment stays pending. */
  observe(settlement: Settlement<Details>): Promise<Observation>;
  /** Sends a capture or a later payment. It is repeated after a crash, so the rail must make a repeat harmless. */
  capture?(clearance: Clearance<Details>): Promise<Observation>;
}
