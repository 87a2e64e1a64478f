import { formatResource, type Resource } from "../core/resource.js";
import type { Constraint } from "./capability.js";
import { coverOf } from "./scope.js";

/** What the config allows an agent. No pattern has `*` for its server. */
export interface DeclaredScope {
  allow: Resource[];
  /** One with a resource applies only to calls that the resource covers. */
  constraints: { resource?: Resource; constraint: Constraint }[];
}

interface Slot {
  pattern: Resource;
  constraints?: Constraint[];
}

/** About what a grant takes in a capability, without its constraints. */
const GRANT_BYTES = 160;

/** The pattern and the constraints of each grant, in order. */
export function layOut(scope: DeclaredScope): Slot[] {
  const slotsUnder = slotsOf(scope);
  for (const { resource, constraint } of scope.constraints) {
    for (const slot of slotsUnder(resource)) {
      slot.constraints ??= [];
      slot.constraints.push(constraint);
    }
  }
  return slotsUnder(undefined);
}

/** About what those grants would take, found without making them. A constraint is stored even if it applies to none. */
export function grantedBytes(scope: DeclaredScope): number {
  const slotsUnder = slotsOf(scope);
  return scope.constraints.reduce(
    (sum, { resource, constraint }) => sum + JSON.stringify(constraint).length * (slotsUnder(resource).length || 1),
    slotsUnder(undefined).length * GRANT_BYTES,
  );
}

/** The first grant that matches a call governs it, so a resource with constraints of its own comes before its `*`. */
function slotsOf({ allow, constraints }: DeclaredScope): (resource: Resource | undefined) => Slot[] {
  const named = constraints.flatMap(({ resource }) => resource ?? []);
  const patterns = [...(named.length > 0 ? named.filter(coverOf(allow)) : []), ...allow];
  const byName = new Map<string, Slot>(patterns.map((pattern) => [formatResource(pattern), { pattern }]));
  const all = [...byName.values()].sort((a, b) => Number(a.pattern.tool === "*") - Number(b.pattern.tool === "*"));
  const byServer = new Map<string, Slot[]>(named.map(({ server }) => [server, []]));
  for (const slot of all) byServer.get(slot.pattern.server)?.push(slot);
  return (resource) => {
    if (!resource) return all;
    if (resource.tool === "*") return byServer.get(resource.server) ?? [];
    const slot = byName.get(formatResource(resource));
    return slot ? [slot] : [];
  };
}
