import { canonicalJson } from "../../core/canonical-json.js";
import { uuid7 } from "../../core/ids.js";
import { toMoney } from "../../core/money.js";
import type { SeedSigner } from "../../core/signer.js";
import { type Capability, type Grant, NEVER_EXPIRES, signCapability } from "../../grants/capability.js";
import { type DeclaredScope, layOut } from "../../grants/layout.js";
import type { BudgetTerms } from "../../receipts/metadata.js";
import type { Context, Operation } from "../operation.js";
import { type Agent, type AgentSettings, agents, HEAD_ID, type Head, heads, policies } from "../rows.js";
import { recordEvent, secondsOf } from "./log.js";

/** An agent as the config declares it, with everything inherited filled in. */
export interface AgentTerms
  extends AgentSettings,
    DeclaredScope,
    Pick<Agent, "id" | "ancestors" | "limit" | "per" | "maxCalls" | "rate" | "pool" | "publicKey"> {
  perCall?: number;
  /** It can spend nothing until a grant sets its ceiling, and `limit` is the most that one can give. */
  isTiered?: true;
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
    books.put(policies, { id: `${hash} agents`, document: change.agents });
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
  const stored = books.select(agents);
  const before = new Map(stored.filter(({ sponsor }) => !sponsor).map((agent) => [agent.id, agent]));
  const [added, changed, removed]: [string[], string[], string[]] = [[], [], []];
  const terms: BudgetTerms[] = [];
  const rekeyed = new Set<string>();
  for (const declaration of declared) {
    const old = before.get(declaration.id);
    const agent = agentFrom(context, declaration, old);
    before.delete(agent.id);
    if (old && old.publicKey !== agent.publicKey) rekeyed.add(agent.id);
    if (!replace(context, old, agent)) continue;
    (old && !old.isRetired ? changed : added).push(agent.id);
    terms.push(termsOf(agent));
  }
  for (const agent of before.values())
    if (replace(context, agent, { ...agent, isRetired: true })) removed.push(agent.id);
  const altered = new Set([...added, ...changed, ...removed]);
  for (const agent of stored) {
    if (!agent.sponsor || !altered.has(agent.sponsor)) continue;
    const followed = follow(agent, books.require(agents, agent.sponsor));
    const revoked = rekeyed.has(agent.sponsor) && { isRevoked: true, keyEpoch: agent.keyEpoch + 1 };
    replace(context, agent, { ...followed, ...revoked });
  }
  const summary = `the config was applied: ${added.length} added, ${changed.length} changed, ${removed.length} removed`;
  recordEvent(context, { type: "config_applied", summary, terms, agents: removed.length > 0 ? removed : undefined });
  return { status: "applied", added, changed, removed };
}

function replace({ books }: Context, old: Agent | undefined, agent: Agent): boolean {
  const isChanged = !old || !isSame(old, agent);
  if (isChanged) books.put(agents, agent);
  return isChanged;
}

/** Members are mostly in the same order, and then the plain form, which is far faster, settles it. */
function isSame(one: object, other: object): boolean {
  return JSON.stringify(one) === JSON.stringify(other) || canonicalJson(one) === canonicalJson(other);
}

/** A delegated agent takes on its sponsor's new settings and place in the tree. */
function follow(agent: Agent, sponsor: Agent): Agent {
  const ancestors = [...agent.ancestors.slice(0, agent.ancestors.indexOf(sponsor.id) + 1), ...sponsor.ancestors];
  return { ...agent, ...settingsOf(sponsor), ancestors, isRetired: sponsor.isRetired };
}

export function settingsOf(agent: Agent): AgentSettings {
  const { timezone, waitMs, approvalWaitMs, allowUnbounded, lowerCap, mustPrepay, delegation } = agent;
  return { timezone, waitMs, approvalWaitMs, allowUnbounded, lowerCap, mustPrepay, delegation };
}

export function agentFrom(context: Context, declaration: AgentTerms, old: Agent | undefined): Agent {
  const { perCall: _perCall, allow: _allow, constraints: _constraints, isTiered, ...declared } = declaration;
  const ceiling = isTiered && (old?.ceiling ?? 0);
  const terms = { ...declared, ceiling, limit: Math.min(declared.limit, ceiling ?? declared.limit) };
  const grants = grantsOf({ ...declaration, limit: terms.limit });
  // A new public key, or none, ends every token and bearer key that was handed out.
  const isSameKey = old?.publicKey === terms.publicKey;
  const isCurrent = old !== undefined && isSameKey && isSame(old.capability.scope.grants, grants);
  return {
    ...terms,
    capability: isCurrent ? old.capability : issueCapability(context, terms, grants),
    isRetired: false,
    isRevoked: old?.isRevoked ?? false,
    isFrozen: old?.isFrozen ?? false,
    keyEpoch: old ? old.keyEpoch + Number(!isSameKey) : 0,
  };
}

function grantsOf({ limit, perCall, maxCalls, delegation, ...scope }: AgentTerms): Grant[] {
  return layOut(scope).map(({ pattern, constraints }) => ({
    server_id: pattern.server,
    tool_name: pattern.tool,
    operations: delegation.depth > 0 ? ["invoke", "delegate"] : ["invoke"],
    constraints,
    max_invocations: maxCalls,
    max_cost_per_invocation: perCall === undefined ? undefined : toMoney(perCall),
    max_total_cost: toMoney(limit),
  }));
}

/** An agent proves itself with a bearer key, so the kernel keeps the key pair that is its subject. */
export function subjectKeyOf({ signer }: Context, name: string): SeedSigner {
  return signer.derive(`agent ${name}`);
}

export function issueCapability(context: Context, agent: Pick<Agent, "id" | "publicKey">, grants: Grant[]): Capability {
  const { signer, nowMs } = context;
  const subject = agent.publicKey ?? subjectKeyOf(context, agent.id).publicKey;
  const validity = { issued_at: secondsOf(nowMs), expires_at: NEVER_EXPIRES };
  return signCapability({ id: `cap-${uuid7(nowMs)}`, subject, scope: { grants }, ...validity }, signer);
}

export function termsOf({ id, limit, per, timezone, ancestors, maxCalls, capability }: Agent): BudgetTerms {
  const expires_at = capability.expires_at === NEVER_EXPIRES ? undefined : capability.expires_at;
  return {
    name: id,
    limit_units: limit,
    per,
    timezone: per && timezone,
    parent: ancestors[0],
    max_calls: maxCalls,
    expires_at,
  };
}
