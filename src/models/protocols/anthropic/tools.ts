import { BUILT_IN_TOOL_TOKENS } from "../../allowances.js";
import type { Demand } from "../../bounding/demand.js";
import type { Fields } from "../fields.js";

/** Anthropic defines these, and the client runs them. */
const CLIENT_TOOL = /^(bash|text_editor|computer|memory|wait)_\d{8}$/;
const CLIENT_TOOLSET = /^(browser|computer)_toolset_\d{8}$/;
const LIMITED_SERVER_TOOL = /^(web_search|web_fetch|advisor)_\d{8}$/;
/** Later versions call themselves from code that the model runs, in passes that `max_uses` does not count. */
const CALLED_DIRECTLY = ["web_search_20250305", "web_fetch_20250910", "advisor_20260301"];

export function takesMaxUses(tool: Fields): boolean {
  return LIMITED_SERVER_TOOL.test(tool.word("type") ?? "");
}

export function describeTool(tool: Fields, demand: Demand): void {
  const type = tool.word("type") ?? "custom";
  describeCaching(tool, demand);
  if (type === "custom") return;
  demand.inputTokens += BUILT_IN_TOOL_TOKENS;
  if (CLIENT_TOOLSET.test(type)) demand.addUnsized("a built-in toolset");
  else if (takesMaxUses(tool)) describeServerTool(tool, type, demand);
  else if (!CLIENT_TOOL.test(type)) demand.addUnbounded(`the tool type "${type}", whose uses cannot be limited`);
}

/** Any lifetime but the short one is held as the dearest. */
export function describeCaching(holder: Fields, demand: Demand, member = "cache_control"): void {
  if ((holder.object(member)?.get("ttl") ?? "5m") !== "5m") demand.allow("cache_write_1h");
}

function describeServerTool(tool: Fields, type: string, demand: Demand): void {
  const callers = tool.list("allowed_callers");
  const direct = callers.length > 0 ? callers.every((caller) => caller === "direct") : CALLED_DIRECTLY.includes(type);
  if (!direct) demand.addUnbounded(`"${type}" when code can call it`, 'Give it allowed_callers: ["direct"]');
  const uses = tool.integer("max_uses");
  if (!type.startsWith("advisor")) {
    demand.tools.push({ uses, fees: type.startsWith("web_search") ? ["web_search"] : [], resultTokens: Infinity });
    return;
  }
  describeCaching(tool, demand, "caching");
  const cap = tool.integer("max_tokens");
  const advisor = { model: tool.model(), cap, tiers: demand.tiers.filter((tier) => tier !== "fast") };
  demand.tools.push({ uses, fees: [], resultTokens: (cap ?? Infinity) + BUILT_IN_TOOL_TOKENS, advisor });
}
