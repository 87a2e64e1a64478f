import { formatMoney, type Money, toMoney, unitsOf } from "../core/money.js";
import { Refusal } from "../core/refusal.js";
import { formatResource, MODELS_SERVER, type Resource } from "../core/resource.js";
import type { Grant } from "./capability.js";
import { covers, patternOf } from "./scope.js";

/** What a child asks for. Whatever it leaves out, it keeps as its parent has it. */
export interface Narrowing {
  limit: number;
  perCall?: number;
  maxCalls?: number;
  allow?: Resource[];
}

/** A child's grants, each within one of its parent's and with all of that one's constraints. Refuses any widening. */
export function narrowGrants(parent: readonly Grant[], { allow, ...caps }: Narrowing): Grant[] {
  const delegable = parent.filter(({ operations }) => operations.includes("delegate"));
  const outside = allow?.find((wanted) => !delegable.some((grant) => isWithin(wanted, patternOf(grant))));
  if (outside) throw widening(`${formatResource(outside)} is outside what the parent may delegate`);
  // The first grant that matches a call governs it, so the parent's order is kept.
  const grants = delegable.flatMap((grant) =>
    overlaps(patternOf(grant), allow).map((pattern) => narrowGrant(grant, pattern, caps)),
  );
  if (grants.length === 0) throw widening("the child would be allowed nothing");
  return grants;
}

/** `/tools/*` asks for whatever tools the parent has. */
function isWithin(wanted: Resource, held: Resource): boolean {
  return wanted.server === "*" ? overlaps(held, [wanted]).length > 0 : covers(held, wanted);
}

function overlaps(held: Resource, wanted: Resource[] | undefined): Resource[] {
  if (!wanted) return [held];
  const common = wanted.flatMap(({ server, tool }) => {
    const pattern = { server: server === "*" && held.server !== MODELS_SERVER ? held.server : server, tool };
    if (pattern.server === "*" && held.server === MODELS_SERVER) return [];
    return covers(pattern, held) ? [held] : covers(held, pattern) ? [pattern] : [];
  });
  return [...new Map(common.map((pattern) => [formatResource(pattern), pattern])).values()];
}

function narrowGrant(grant: Grant, { server, tool }: Resource, caps: Omit<Narrowing, "allow">): Grant {
  const maxCalls = caps.maxCalls ?? grant.max_invocations;
  if ((maxCalls ?? 0) > (grant.max_invocations ?? Number.POSITIVE_INFINITY)) {
    throw widening(`max_calls is above the parent's ${grant.max_invocations}`);
  }
  return {
    ...grant,
    server_id: server,
    tool_name: tool,
    max_invocations: maxCalls,
    max_total_cost: narrowCap("budget", caps.limit, grant.max_total_cost),
    max_cost_per_invocation: narrowCap("per_call", caps.perCall, grant.max_cost_per_invocation),
  };
}

function narrowCap(name: string, wanted: number | undefined, held: Money | undefined): Money | undefined {
  if (wanted === undefined) return held;
  const most = held ? (unitsOf(held) ?? 0) : wanted;
  if (wanted > most) throw widening(`${name} is above the parent's ${formatMoney(most)}`);
  return toMoney(wanted);
}

export function widening(problem: string): Refusal {
  return new Refusal("scope", `A child holds no more than its parent: ${problem}.`);
}
