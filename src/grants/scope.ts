import type { Resource } from "../core/resource.js";
import type { Grant } from "./capability.js";

/** Whether a pattern includes a resource, or all of another pattern. Names match exactly or by `*`. */
export function covers(pattern: Resource, resource: Resource): boolean {
  return (
    (pattern.server === "*" || pattern.server === resource.server) &&
    (pattern.tool === "*" || pattern.tool === resource.tool)
  );
}

export function patternOf(grant: Grant): Resource {
  return { server: grant.server_id, tool: grant.tool_name };
}

/** The index of the first grant that lets its holder invoke the resource, or -1. */
export function findGrant(grants: readonly Grant[], resource: Resource): number {
  return grants.findIndex((grant) => grant.operations.includes("invoke") && covers(patternOf(grant), resource));
}
