import type { JsonObject } from "../core/json.js";
import { Refusal } from "../core/refusal.js";
import type { Operation } from "../ledger/operation.js";
import { receiptOfHold } from "../ledger/rules/log.js";
import { allRotations } from "../ledger/rules/rotation.js";
import type { AdmittedKeys } from "../receipts/admitted-keys.js";
import type { Receipt } from "../receipts/receipt.js";
import { keyPeriods } from "../receipts/rotation.js";
import { checkAuthoritativeSpend } from "../receipts/spend-check.js";
import { type Settlement, settlements } from "./rows.js";

declare const cleared: unique symbol;

/** Leave to send one payment. Only the gate makes one, and an adapter's `capture` takes nothing else. */
export interface Clearance<Details extends JsonObject = JsonObject> {
  readonly [cleared]: true;
  readonly settlement: Settlement<Details>;
  readonly receipt: Receipt;
}

/** Lets money out only against a receipt that proves spend, and only for the very payment that the receipt is for. */
export function passGate(settlement: Settlement, presented: unknown, admitted: AdmittedKeys): Clearance {
  const refuse = (why: string) => new Refusal("settlement_refused", `Nothing is paid for ${settlement.id}: ${why}.`);
  if (settlement.flow === "prepay") throw refuse("it is a prepayment, and has no later part");
  if (settlement.status !== "pending") throw refuse(`it has already ${settlement.status}`);
  if (presented === undefined) throw refuse("its call has no receipt yet");
  const check = checkAuthoritativeSpend(presented, admitted);
  if (!check.ok) throw refuse(`the receipt does not prove spend (${check.reason})`);
  const { budget_authority: authority, financial } = check.receipt.metadata ?? {};
  if (authority?.hold_id !== settlement.id || authority.execution_nonce_id !== settlement.nonceId) {
    throw refuse("the receipt is for another call");
  }
  if (financial?.settlement_status !== "pending" || !financial.cost_charged) throw refuse("the receipt owes nothing");
  return { settlement, receipt: check.receipt } as Clearance;
}

/** The gate, on the receipt that the ledger has for a hold. */
export const clearPayment: Operation<{ holdId: string }, Clearance> = {
  name: "clearPayment",
  decide(context, { holdId }) {
    const settlement = context.books.get(settlements, holdId);
    if (!settlement) throw new Refusal("settlement_refused", `No payment is recorded for ${holdId}.`);
    const sealed = receiptOfHold(context, holdId);
    const admitted = keyPeriods(context.signer.publicKey, allRotations(context));
    return passGate(settlement, sealed && JSON.parse(sealed.json), admitted);
  },
};
