import type { Evidence } from "../../receipts/receipt.js";

/** Its details go on a receipt, so they may quote the policy and never the call. */
export type Verdict = Omit<Evidence, "guard_name">;

/** What a constraint allows. */
export interface Choices {
  anyOf: string[];
  /** Arguments that the operator says hold such values. */
  named: string[];
}

export function pass(details?: string): Verdict {
  return details === undefined ? { verdict: true } : { verdict: true, details };
}

export function deny(details: string): Verdict {
  return { verdict: false, details };
}
