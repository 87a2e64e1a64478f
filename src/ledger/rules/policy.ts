import { isDeepStrictEqual } from "node:util";
import { canonicalJson } from "../../core/canonical-json.js";
import { uuid7 } from "../../core/ids.js";
import { toMoney } from "../../core/money.js";
import type { Resource } from "../../core/resource.js";
import { type Capability, type Grant, NEVER_EXPIRES, signCapability } from "../../grants/capability.js";
import type { BudgetTerms } from "../../receipts/metadata.js";
import type { Context, Operation } from "../operation.js";
import { type Agent, agents, HEAD_ID, type Head, heads, policies } from "../rows.js";
import { recordEvent, secondsOf } from "./log.js";

/** An agent as the config declares it, with everything inherited filled in. */
export interface AgentTerms
  extends Pick<Agent, "id" | "ancestors" | "limit" | "per" | "timezone" | "waitMs" | "allowUnbounded" | "lowerCap"> {
  perCall?: number;
  allow: Resource[];
}

export interface PolicyChange {
  hash: string;
  document: object;
  agents: AgentTerms[];
  /** `first_use` changes only an empty ledger, and `start` never goes back to a version that was replaced. */
  occasion: "first_use" | "start" | "apply";
}

export type PolicyResult =
  { status: "unchanged" | "superseded" } | { status: "applied"; added: string[]; changed: string[]; removed: string[] };

/** Makes a policy the one in force. Budgets keep their spend, and agents their keys. */
export const applyPolicy: Operation<PolicyChange, PolicyResult> = {
  name: "applyPolicy",
  decide(context, change) {
    const { books } = context;
    const { hash, document, occasion } = change;
    const found = books.get(heads, HEAD_ID);
    if (found && occasion !== "apply") {
      if (found.policyHash === hash) return { status: "unchanged" };
      if (occasion === "first_use" || books.get(policies, hash)) return { status: "superseded" };
    }
    const head = found ?? newHead(context);
    // The revision rises even if the hash is the same, so that gateways read their secrets again.
    books.put(heads, { ...head, policyHash: hash, policyRevision: head.policyRevision + 1 });
    if (head.policyHash === hash) return { status: "unchanged" };
    books.put(policies, { id: hash, document });
    return applyAgents(context, change.agents);
  },
};

function newHead({ signer, nowMs }: Context): Head {
  return {
    id: HEAD_ID,
    ledgerId: `ledger-${uuid7(nowMs)}`,
    kernelKey: signer.publicKey,
    policyHash: "",
    policyRevision: 0,
    receiptCount: 0,
    isFrozen: false,
  };
}

function applyAgents(context: Context, declared: AgentTerms[]): PolicyResult {
  const { books } = context;
  const before = new Map(books.select(agents).map((agent) => [agent.id, agent]));
  const [added, changed, removed]: [string[], string[], string[]] = [[], [], []];
  const terms: BudgetTerms[] = [];
  for (const declaration of declared) {
    const old = before.get(declaration.id);
    const agent = agentFrom(context, declaration, old);
    before.delete(agent.id);
    if (old && canonicalJson(old) === canonicalJson(agent)) continue;
    books.put(agents, agent);
    (old && !old.isRetired ? changed : added).push(agent.id);
    terms.push(termsOf(agent));
  }
  for (const agent of before.values()) {
    if (agent.isRetired) continue;
    books.put(agents, { ...agent, isRetired: true });
    removed.push(agent.id);
  }
  const summary = `the config was applied: ${added.length} added, ${changed.length} changed, ${removed.length} removed`;
  recordEvent(context, { type: "config_applied", summary, terms, agents: removed.length > 0 ? removed : undefined });
  return { status: "applied", added, changed, removed };
}

function agentFrom(context: Context, { perCall, allow, ...terms }: AgentTerms, old: Agent | undefined): Agent {
  const grants = allow.map(
    ({ server, tool }): Grant => ({
      server_id: server,
      tool_name: tool,
      operations: ["invoke", "delegate"],
      max_total_cost: toMoney(terms.limit),
      ...(perCall !== undefined && { max_cost_per_invocation: toMoney(perCall) }),
    }),
  );
  const isCurrent = old !== undefined && isDeepStrictEqual(old.capability.scope.grants, grants);
  return {
    ...terms,
    capability: isCurrent ? old.capability : issueCapability(context, terms.id, grants),
    isRetired: false,
    isRevoked: old?.isRevoked ?? false,
    isFrozen: old?.isFrozen ?? false,
    keyEpoch: old?.keyEpoch ?? 0,
  };
}

function issueCapability({ signer, nowMs }: Context, name: string, grants: Grant[]): Capability {
  // The agent proves itself with a bearer key, so the kernel keeps the key pair that is its subject.
  const subject = signer.derive(`agent ${name}`).publicKey;
  const validity = { issued_at: secondsOf(nowMs), expires_at: NEVER_EXPIRES };
  return signCapability({ id: `cap-${uuid7(nowMs)}`, subject, scope: { grants }, ...validity }, signer);
}

export function termsOf({ id, limit, per, timezone, ancestors }: Agent): BudgetTerms {
  return { name: id, limit_units: limit, per, timezone: per && timezone, parent: ancestors[0] };
}
