import type { Ledger } from "../ledger/ledger.js";
import { policies } from "../ledger/rows.js";
import { headOf } from "../ledger/rules/log.js";
import type { Policy } from "./config/load.js";

/** What is read of a stored policy, which has only some of its agents. */
export type PolicySettings = Omit<Policy, "agents">;

/** Agents have rows of their own, and 10,000 take 25 ms to parse. Only a tiered one's terms are needed again. */
export function storedFormOf(policy: Policy): Policy {
  return { ...policy, agents: policy.agents.filter(({ isTiered }) => isTiered) };
}

/** A policy never changes under its hash. */
const lastRead = new WeakMap<Ledger, { hash: string; policy: PolicySettings }>();

/** The policy in force, which is the store's and not the file's. Callers share it, and must not change it. */
export function readPolicy(ledger: Ledger): Promise<{ revision: number; policy: PolicySettings }> {
  return ledger.read((view) => {
    const { policyRevision, policyHash: hash } = headOf(view);
    const last = lastRead.get(ledger);
    const policy = last?.hash === hash ? last.policy : (view.books.require(policies, hash).document as PolicySettings);
    lastRead.set(ledger, { hash, policy });
    return { revision: policyRevision, policy };
  });
}
