import { isDeepStrictEqual } from "node:util";
import type { PolicyResult } from "../../ledger/rules/policy.js";
import type { Project } from "../../project/project.js";
import { type PolicySettings, readPolicy } from "../../project/stored-policy.js";
import { looseEnds } from "../doctor/loose-ends.js";
import { notice, print } from "../output.js";

const NAMES_TO_SHOW = 20;

export async function apply(project: Project): Promise<void> {
  const before = await readPolicy(project.ledger);
  // Opening the project has just read the file, and a large one takes a second to parse.
  const result = await project.applyFile(project.file);
  await print(describeChange(result, before.policy, (await readPolicy(project.ledger)).policy));
  for (const warning of (await looseEnds(project.file)).slice(0, NAMES_TO_SHOW)) notice(`chio: ${warning}`);
}

function describeChange(result: PolicyResult, before: PolicySettings, after: PolicySettings): string {
  if (result.status !== "applied") return "Applied, with no setting changed.";
  const sections = Object.keys({ ...before, ...after }).filter((key) => key !== "agents" && key !== "providerOrder");
  const edited = (sections as (keyof PolicySettings)[]).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  const newTools = Object.entries(after.tools).filter(([name, it]) => (it.command || it.url) && !before.tools[name]);
  const { added, changed, removed } = result;
  const lists = { added, changed, removed, edited, "now serving": newTools.map(([name]) => `/mcp/${name}`) };
  const lines = Object.entries(lists).flatMap(([label, names]) => {
    const more = names.length > NAMES_TO_SHOW ? ` and ${names.length - NAMES_TO_SHOW} more` : "";
    return names.length > 0 ? [`  ${label}: ${names.slice(0, NAMES_TO_SHOW).join(", ")}${more}`] : [];
  });
  return ["Applied.", ...lines].join("\n");
}
