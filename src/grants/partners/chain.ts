import { canonicalJson } from "../../core/canonical-json.js";
import { uuid7 } from "../../core/ids.js";
import { CLOCK_SLACK_SECONDS } from "../../core/limits.js";
import { unitsOf } from "../../core/money.js";
import { Refusal } from "../../core/refusal.js";
import { type Signer, verifyJson } from "../../core/signature.js";
import { type Narrowing, narrowGrants, widening } from "../attenuation.js";
import { type Capability, type Constraint, hasValidSignature, signCapability, signLink } from "../capability.js";
import { findWidening } from "./containment.js";

/** The token that the kernel issued, then each one narrowed from the one before. The last is the holder's. */
export type Chain = [Capability, ...Capability[]];

export function lastOf(chain: Chain): Capability {
  return chain.at(-1) ?? chain[0];
}

export function invalidCapability(problem: string): Refusal {
  return new Refusal("capability_invalid", `The capability ${problem}.`);
}

/** Refuses a token unless its parent's holder made it, from that very parent, and gave it nothing more. */
export function checkNarrowing(parent: Capability, child: Capability): void {
  checkDescent(parent, child);
  if (child.issued_at < parent.issued_at || child.expires_at > parent.expires_at) {
    throw widening("it is valid for longer than the parent");
  }
  const problem = findWidening(parent.scope.grants, child.scope.grants);
  if (problem) throw widening(problem);
}

function checkDescent(parent: Capability, child: Capability): void {
  const links = child.delegation_chain ?? [];
  const { signature, ...link } = links.at(-1) ?? { signature: undefined };
  const isConnected =
    "delegator" in link &&
    link.capability_id === parent.id &&
    link.delegator === parent.subject &&
    link.delegatee === child.subject &&
    child.issuer === parent.subject &&
    canonicalJson(links.slice(0, -1)) === canonicalJson(parent.delegation_chain ?? []);
  if (!isConnected) throw invalidCapability(`${child.id} does not follow from the token before it`);
  if (!hasValidSignature(child) || !verifyJson(link, signature, parent.subject)) {
    throw invalidCapability(`${child.id} was not signed by the holder of its parent`);
  }
}

/** A token becomes one budget, so its grants must agree on that budget's size. */
export function budgetIn({ id, scope }: Capability): { limit: number; maxCalls?: number } {
  const [first, ...others] = scope.grants.map(({ max_total_cost, max_invocations }) => ({
    limit: max_total_cost && unitsOf(max_total_cost),
    maxCalls: max_invocations,
  }));
  if (first?.limit === undefined || others.some((it) => it.limit !== first.limit || it.maxCalls !== first.maxCalls)) {
    throw invalidCapability(`${id} must have the same max_total_cost and max_invocations in every grant`);
  }
  return { limit: first.limit, maxCalls: first.maxCalls };
}

export interface OfflineNarrowing extends Narrowing {
  subject: string;
  lifetimeSeconds: number;
  constraints: Constraint[];
  mayDelegate: boolean;
}

/** Signs a child of a token with no word to the kernel, which learns of it on its first use. */
export function narrowToken(parent: Capability, holder: Signer, terms: OfflineNarrowing, now: number): Capability {
  const { subject, lifetimeSeconds, constraints, mayDelegate, ...narrowing } = terms;
  const grants = narrowGrants(parent.scope.grants, narrowing).map((grant) => ({
    ...grant,
    operations: grant.operations.filter((operation) => mayDelegate || operation !== "delegate"),
    constraints: constraints.length > 0 ? [...(grant.constraints ?? []), ...constraints] : grant.constraints,
  }));
  const link = signLink({ capability_id: parent.id, delegatee: subject, timestamp: now }, holder);
  const body = {
    id: `cap-${uuid7()}`,
    subject,
    scope: { grants },
    // The gateway's clock may be behind this one.
    issued_at: Math.max(parent.issued_at, now - CLOCK_SLACK_SECONDS),
    expires_at: Math.min(parent.expires_at, now + lifetimeSeconds),
    delegation_chain: [...(parent.delegation_chain ?? []), link],
  };
  const child = signCapability(body, holder);
  checkNarrowing(parent, child);
  return child;
}
