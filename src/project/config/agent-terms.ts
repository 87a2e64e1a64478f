import { DEFAULT_DELEGATION, DEFAULT_WAIT_MS, MAX_BUDGET_DEPTH, MAX_GRANTED_BYTES } from "../../core/limits.js";
import { formatMoney, toMoney } from "../../core/money.js";
import { formatResource, MODELS_SERVER, type Resource } from "../../core/resource.js";
import { APPROVAL_CONSTRAINT } from "../../grants/approval.js";
import { grantedBytes } from "../../grants/layout.js";
import { coverOf } from "../../grants/scope.js";
import type { AgentTerms } from "../../ledger/rules/policy.js";
import { PERIODS } from "../../ledger/windows.js";
import type { AgentSettings, Config, Mistake } from "./schema.js";
import { constraintsOf } from "./sections/guards.js";

const TOO_MANY_GRANTS =
  `would need over ${MAX_GRANTED_BYTES / 2 ** 20} MiB of grants. Each agent has one for every server that it may use, ` +
  "with a copy of its guards. Name servers in place of /tools/*, or move guards that all agents share to the top level";

/** Fills in what each agent inherits, and checks that no child holds more than its parent. */
export function resolveAgents(config: Config): { agents: AgentTerms[]; mistakes: Mistake[] } {
  const declared = new Map(Object.entries(config.agents));
  const mistakes: Mistake[] = [];
  const placed = [...declared].flatMap(([id, settings]) => {
    const ancestors = ancestorsOf(id, declared);
    if (Array.isArray(ancestors)) return [{ id, settings, ancestors }];
    if (ancestors !== undefined) mistakes.push({ path: ["agents", id, "parent"], message: ancestors });
    return [];
  });

  const resolved = new Map<string, AgentTerms>();
  let granted = 0;
  for (const { id, settings, ancestors } of placed.sort((a, b) => a.ancestors.length - b.ancestors.length)) {
    const parent = resolved.get(ancestors[0] ?? "");
    const terms = termsOf(id, ancestors, settings, config, parent);
    granted += grantedBytes(terms);
    if (granted > MAX_GRANTED_BYTES) return { agents: [], mistakes: [{ path: ["agents"], message: TOO_MANY_GRANTS }] };
    resolved.set(id, terms);
    const funded = terms.pool && ancestors.find((name) => declared.get(name)?.pool);
    if (funded)
      mistakes.push({
        path: ["agents", id, "pool"],
        message: `a pool already funds it through ${funded}; remove one of the two`,
      });
    // A default scope is for the agent's own calls, and does not bind the children that the operator declares.
    const isScoped = ancestors.some((name) => declared.get(name)?.allow !== undefined);
    for (const [key, message] of parent ? widenings(terms, parent, isScoped) : [])
      mistakes.push({ path: ["agents", id, key], message });
  }
  return { agents: [...resolved.values()].sort((a, b) => (a.id < b.id ? -1 : 1)), mistakes };
}

/** The chain of parents, or what is wrong with it, or undefined if the mistake is an ancestor's. */
function ancestorsOf(id: string, declared: Map<string, AgentSettings>): string[] | string | undefined {
  const ancestors: string[] = [];
  for (let parent = declared.get(id)?.parent; parent !== undefined; parent = declared.get(parent)?.parent) {
    if (!declared.has(parent))
      return ancestors.length === 0 ? `there is no agent "${parent}"; add it under agents` : undefined;
    if (parent === id) return `makes a circle (${[id, ...ancestors, id].join(" → ")}); one of them must have no parent`;
    if (ancestors.includes(parent)) return undefined;
    if (ancestors.push(parent) >= MAX_BUDGET_DEPTH) return `budgets can nest ${MAX_BUDGET_DEPTH} deep at most`;
  }
  return ancestors;
}

function termsOf(id: string, ancestors: string[], own: AgentSettings, config: Config, parent?: AgentTerms): AgentTerms {
  const allow = own.allow?.flatMap((pattern) => onEachServer(pattern, config));
  const guards = own.guards?.map((rule) => ({ ...rule, for: rule.for?.flatMap((it) => onEachServer(it, config)) }));
  const approval =
    own.approve_above === undefined ? [] : [{ type: APPROVAL_CONSTRAINT, value: { ...toMoney(own.approve_above) } }];
  return {
    id,
    ancestors,
    limit: own.budget,
    per: own.per,
    timezone: config.timezone,
    perCall: own.per_call ?? parent?.perCall,
    maxCalls: own.max_calls,
    rate: own.rate,
    pool: own.pool,
    publicKey: own.public_key,
    isTiered: own.tiered || undefined,
    allow: allow ?? parent?.allow ?? [{ server: MODELS_SERVER, tool: "*" }],
    constraints: [
      ...(parent?.constraints ?? []),
      ...approval.map((constraint) => ({ constraint })),
      ...constraintsOf(guards),
    ],
    waitMs: own.wait ?? parent?.waitMs ?? DEFAULT_WAIT_MS,
    approvalWaitMs: own.approval_wait ?? parent?.approvalWaitMs ?? 0,
    allowUnbounded: own.allow_unbounded ?? false,
    lowerCap: own.lower_cap ?? parent?.lowerCap ?? false,
    mustPrepay: own.must_prepay ?? parent?.mustPrepay ?? false,
    delegation: { ...(parent?.delegation ?? DEFAULT_DELEGATION), ...own.delegation },
  };
}

/** In a grant, `*` for the server would take in the models too, so it becomes each configured tool server. */
function onEachServer(pattern: Resource, config: Config): Resource[] {
  return pattern.server === "*" ? Object.keys(config.tools).map((server) => ({ ...pattern, server })) : [pattern];
}

/** By a parent's `allow`, which thousands of children may be checked against. */
const covers = new WeakMap<Resource[], (resource: Resource) => boolean>();

function* widenings(
  child: AgentTerms,
  parent: AgentTerms,
  isScoped: boolean,
): Generator<[key: string, message: string]> {
  const length = ({ per }: AgentTerms) => (per === undefined ? PERIODS.length : PERIODS.indexOf(per));
  // Over a longer period than its parent's, a child may well spend more than one of the parent's windows holds.
  if (child.limit > parent.limit && length(child) <= length(parent)) {
    yield ["budget", `is above the ${formatMoney(parent.limit)} of its parent ${parent.id}; lower it, or raise that`];
  }
  if (parent.perCall !== undefined && (child.perCall ?? 0) > parent.perCall) {
    yield [
      "per_call",
      `is above the ${formatMoney(parent.perCall)} of its parent ${parent.id}; lower it, or raise that`,
    ];
  }
  if (child.delegation.depth > parent.delegation.depth || child.delegation.children > parent.delegation.children) {
    yield ["delegation", `is more than its parent ${parent.id} may delegate; lower it, or raise that`];
  }
  if (parent.mustPrepay && !child.mustPrepay)
    yield ["must_prepay", `cannot be off, since its parent ${parent.id} must prepay`];
  if (!isScoped || child.allow === parent.allow) return;
  const isAllowed = covers.get(parent.allow) ?? coverOf(parent.allow);
  covers.set(parent.allow, isAllowed);
  for (const pattern of child.allow.filter((it) => !isAllowed(it))) {
    yield ["allow", `${formatResource(pattern)} is outside what its parent ${parent.id} may use; allow it there too`];
  }
}
