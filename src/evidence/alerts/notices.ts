import { CURRENCY, formatAmount, formatMoney } from "../../core/money.js";
import { describeVerdict, resourceOf } from "../../receipts/describe.js";
import type { Receipt } from "../../receipts/receipt.js";
import type { Notice } from "./thresholds.js";

/** The ledger events that raise an alert, each with the alert's type. */
export const ALERTING_EVENTS: Record<string, string> = {
  overrun: "call.overrun",
  approval_requested: "approval.requested",
  behaviour_flagged: "behaviour.flagged",
};

/** The alert for an `incomplete` receipt, or for one of the events above. */
export function noticeOf(receipt: Receipt): Notice {
  const { attribution, budget_authority, ledger_event } = receipt.metadata ?? {};
  const agent = attribution?.agent;
  const about = { agent, receipt_id: receipt.id, class: receipt.boundary_class };
  if (ledger_event) {
    const { type, hold_id, approval_id, spent_units } = ledger_event;
    const money = spent_units === undefined ? {} : { currency: CURRENCY, amount: formatAmount(spent_units) };
    const advice = approval_id ? ` Decide with: chio approval approve ${approval_id}` : "";
    return {
      type: ALERTING_EVENTS[type] ?? type,
      summary: `${agent ? `${agent}, ` : ""}${describeVerdict(receipt)}.${advice}`,
      data: { ...about, ...money, hold_id, approval_id },
    };
  }
  const [hold_id, units = 0] = [budget_authority?.hold_id, budget_authority?.authorize.exposure_units];
  const resource = resourceOf(receipt);
  return {
    type: "hold.unknown",
    summary:
      `The outcome of a call by ${agent} to ${resource} is unknown, so ${formatMoney(units)} stays held. ` +
      `Settle it with: chio hold settle ${hold_id} --amount MONEY`,
    data: { ...about, resource, hold_id, currency: CURRENCY, amount: formatAmount(units) },
  };
}
