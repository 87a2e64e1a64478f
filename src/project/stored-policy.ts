import type { Ledger } from "../ledger/ledger.js";
import { policies } from "../ledger/rows.js";
import { headOf } from "../ledger/rules/log.js";
import type { Policy } from "./config/load.js";

/** The policy in force, which is the store's and not the file's. */
export function readPolicy(ledger: Ledger): Promise<{ revision: number; policy: Policy }> {
  return ledger.read((view) => {
    const { policyRevision, policyHash } = headOf(view);
    return { revision: policyRevision, policy: view.books.require(policies, policyHash).document as Policy };
  });
}
