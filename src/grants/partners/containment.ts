import { canonicalJson } from "../../core/canonical-json.js";
import { type Money, unitsOf } from "../../core/money.js";
import { formatResource, type Resource } from "../../core/resource.js";
import { APPROVAL_CONSTRAINT, approvalThreshold } from "../approval.js";
import type { Constraint, Grant } from "../capability.js";
import { covers, patternOf } from "../scope.js";

/**
 * What a child's grants allow beyond their parent's, if anything. The first grant that matches a
 * call governs it, so each pair of grants that can govern the same call is compared.
 */
export function findWidening(parent: readonly Grant[], child: readonly Grant[]): string | undefined {
  const governing = (grants: readonly Grant[], pattern: Resource) =>
    grants.find((grant) => covers(patternOf(grant), pattern));
  for (const grant of child) {
    const pattern = patternOf(grant);
    if (!governing(parent, pattern)) return `${formatResource(pattern)} is outside what the parent may use`;
    for (const held of parent) {
      const common = intersect(pattern, patternOf(held));
      if (!common || governing(child, common) !== grant || governing(parent, common) !== held) continue;
      const excess = excessOf(grant, held);
      if (excess) return `for ${formatResource(common)}, ${excess}`;
    }
  }
  return undefined;
}

function intersect(a: Resource, b: Resource): Resource | undefined {
  const common = { server: a.server === "*" ? b.server : a.server, tool: a.tool === "*" ? b.tool : a.tool };
  return covers(b, common) ? common : undefined;
}

function excessOf(grant: Grant, held: Grant): string | undefined {
  if (![...grant.operations, "delegate"].every((operation) => held.operations.includes(operation))) {
    return "the parent may not delegate that";
  }
  const cap = (["max_total_cost", "max_cost_per_invocation", "max_invocations"] as const).find(
    (name) => sizeOf(grant[name]) > sizeOf(held[name]),
  );
  if (cap) return `${cap} is missing or above the parent's`;
  const dropped = held.constraints?.find((kept) => !grant.constraints?.some((own) => isAsTight(own, kept)));
  return dropped && `the constraint ${dropped.type} is missing or looser than the parent's`;
}

function sizeOf(cap: Money | number | undefined): number {
  return (typeof cap === "object" ? unitsOf(cap) : cap) ?? Number.POSITIVE_INFINITY;
}

const LISTS_OF_CHOICES = ["path_prefix", "domain_exact", "domain_glob", "seller_exact", "model_glob"];

/** Where this cannot tell that a value is tighter, a child repeats its parent's constraint and adds its own. */
function isAsTight(own: Constraint, kept: Constraint): boolean {
  if (own.type !== kept.type) return false;
  if (canonicalJson(own) === canonicalJson(kept)) return true;
  if (own.type === APPROVAL_CONSTRAINT) return approvalThreshold([own]) <= approvalThreshold([kept]);
  if (own.type === "max_args_size") {
    return typeof own.value === "number" && typeof kept.value === "number" && own.value <= kept.value;
  }
  if (!LISTS_OF_CHOICES.includes(own.type)) return false;
  const allowed: unknown[] = [kept.value].flat();
  const isAllowed = (choice: string) =>
    allowed.some((it) => it === choice || (own.type === "path_prefix" && isBelow(choice, it)));
  const choices: unknown[] = [own.value].flat();
  return choices.length > 0 && choices.every((choice) => typeof choice === "string" && isAllowed(choice));
}

function isBelow(path: string, prefix: unknown): boolean {
  return typeof prefix === "string" && path.startsWith(prefix.replace(/\/?$/, "/")) && !path.includes("..");
}
