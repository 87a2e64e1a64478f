import { UsageError } from "../core/errors.js";
import { MAX_NAME_LENGTH } from "../core/limits.js";
import { formatResource, parseResource, type Resource } from "../core/resource.js";
import type { Constraint, Grant } from "./capability.js";

/** Whether a pattern includes a resource, or all of another pattern. Names match exactly or by `*`. */
export function covers(pattern: Resource, resource: Resource): boolean {
  return (
    (pattern.server === "*" || pattern.server === resource.server) &&
    (pattern.tool === "*" || pattern.tool === resource.tool)
  );
}

/** `covers` for any of many patterns that each name their server, in time that does not grow with their number. */
export function coverOf(patterns: Resource[]): (resource: Resource) => boolean {
  const names = new Set(patterns.map(formatResource));
  return (resource) => names.has(formatResource(resource)) || names.has(formatResource({ ...resource, tool: "*" }));
}

export function patternOf(grant: Grant): Resource {
  return { server: grant.server_id, tool: grant.tool_name };
}

/** The index of the first grant that lets its holder invoke the resource, or -1. */
export function findGrant(grants: readonly Grant[], resource: Resource): number {
  return grants.findIndex((grant) => grant.operations.includes("invoke") && covers(patternOf(grant), resource));
}

/** The constraints on a call: those of the matching grant in each of these scopes. */
export function constraintsOn(resource: Resource, scopes: readonly { grants: readonly Grant[] }[]): Constraint[] {
  return scopes.flatMap(({ grants }) => grants[findGrant(grants, resource)]?.constraints ?? []);
}

/** Reads a resource as it is written in `allow`. `/tools/*` gives `*` for the server, and never means the models. */
export function parsePattern(text: string): Resource {
  const path = text.trim();
  const fail = (problem: string) => new UsageError(`"${path.slice(0, 2 * MAX_NAME_LENGTH)}" ${problem}`);
  if (/[\s,;]\/?(models|tools)\//.test(path)) {
    throw fail("is more than one resource; write a list, like [/models/a, /models/b]");
  }
  const pattern = parseResource(/^\/?tools\/\*$/.test(path) ? "/tools/*/*" : path);
  const names = [pattern?.server ?? "", pattern?.tool ?? ""];
  if (!pattern || names.some((name) => name.length > MAX_NAME_LENGTH || !name.isWellFormed())) {
    throw fail("is not a resource; write /models/NAME, /models/* or /tools/SERVER/TOOL");
  }
  if (names.some((name) => name !== "*" && name.includes("*"))) {
    throw fail("has * inside a name; * stands for a whole name, so list the names or use * alone");
  }
  return pattern;
}
