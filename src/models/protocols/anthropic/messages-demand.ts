import { Refusal } from "../../../core/refusal.js";
import {
  ANTHROPIC_IMAGE_TOKENS,
  ANTHROPIC_LEAST_THINKING_TOKENS,
  EXTENDED_WINDOW_TOKENS,
  PREAMBLE_TOKENS,
} from "../../allowances.js";
import { Demand } from "../../bounding/demand.js";
import type { HistorySizes } from "../../bounding/history.js";
import type { Route } from "../../routing/route.js";
import { Fields, malformed } from "../fields.js";
import type { ModelRequest } from "../protocol.js";
import { describeCaching, describeTool, takesMaxUses } from "./tools.js";

/** Blocks that carry all of their content. A thinking block's signature is its full text, encrypted. */
const SELF_CONTAINED = new Set([
  "text",
  "thinking",
  "redacted_thinking",
  "tool_use",
  "server_tool_use",
  "mcp_tool_use",
  "tool_removal",
  "fallback",
]);
const CONTAINERS = new Set(["tool_result", "mcp_tool_result", "search_result"]);

export function describeMessages(request: ModelRequest, route: Route, history: HistorySizes): Demand {
  const body = new Fields(request.body.value);
  const demand = new Demand(request.body.bytes.length + PREAMBLE_TOKENS);
  if (String(request.headers["anthropic-beta"]).includes("context-1m")) demand.leastWindow = EXTENDED_WINDOW_TOKENS;
  describeOutput(body, demand);
  describeTiers(body, demand);
  describeServerWork(body, demand);
  describeCaching(body, demand);
  const tools = body.objects("tools");
  for (const tool of tools) describeTool(tool, demand);
  // Claude Code's web search always allows eight uses, which on a large window is more than most budgets hold.
  if (demand.tools.length === 1 && isClaudeCode(request)) demand.builtInToolUses = demand.tools[0]?.uses;
  const previous = body.object("thread")?.text("previous_message_id");
  if (previous !== undefined) {
    demand.addHistory("a stored thread", history.tokensOf(route, previous));
    // The counter does not take threads.
    demand.countable = false;
  }
  if (!Array.isArray(body.get("messages"))) throw malformed("messages must be a list");
  const content = new ContentWalk(demand, tools);
  content.blocks(body, "system");
  for (const message of body.objects("messages")) content.blocks(message, "content");
  return demand;
}

function isClaudeCode({ headers }: ModelRequest): boolean {
  return headers["x-claude-code-session-id"] !== undefined || String(headers["user-agent"]).startsWith("claude-cli/");
}

function describeOutput(body: Fields, demand: Demand): void {
  // Anthropic reads a cap of zero as a request to warm the cache, and other servers as no limit, so it is refused.
  demand.cap = body.integer("max_tokens");
  const budget = body.object("thinking")?.integer("budget_tokens", 0);
  if (!budget) return;
  demand.thinking = { budget, least: ANTHROPIC_LEAST_THINKING_TOKENS, beyondCap: false };
  demand.leastCap = ANTHROPIC_LEAST_THINKING_TOKENS + 1;
}

function describeTiers(body: Fields, demand: Demand): void {
  const speed = body.word("speed") ?? "standard";
  if (speed !== "standard") demand.tiers.push(speed);
  const region = body.word("inference_geo");
  if (region === undefined) demand.openTiers.push("us");
  else if (region !== "global") demand.tiers.push(region);
  const tier = body.word("service_tier");
  if (tier !== "standard_only") demand.openTiers.push("priority");
}

function describeServerWork(body: Fields, demand: Demand): void {
  if (body.has("billing_policy")) {
    throw new Refusal("unboundable", "Who pays is for the operator to say, not the agent. Remove billing_policy.");
  }
  if (body.has("mcp_servers")) demand.addUnbounded('"mcp_servers"', "Run those tools from the client");
  if (body.has("container")) demand.addUnbounded('"container"');
  const edits = body.object("context_management")?.objects("edits") ?? [];
  demand.compacts = body.has("compaction") || edits.some((edit) => !edit.text("type")?.startsWith("clear_"));

  if (typeof body.get("fallbacks") === "string") demand.addUnbounded("default fallbacks", "List the fallback models");
  for (const fallback of body.objects("fallbacks")) {
    const speed = fallback.word("speed");
    const inherited = demand.tiers.filter((tier) => tier !== "fast" || speed === undefined);
    const tiers = speed === undefined || speed === "standard" ? inherited : [speed, ...inherited];
    demand.fallbacks.push({ model: fallback.model(), cap: fallback.integer("max_tokens"), tiers });
    // A fallback's own thinking budget must stay below the cap that it inherits.
    const budget = fallback.object("thinking")?.integer("budget_tokens", 0) ?? 0;
    demand.leastCap = Math.max(demand.leastCap, budget + 1);
  }
}

class ContentWalk {
  readonly #demand: Demand;
  readonly #tools: readonly Fields[];
  #toolBytes: Map<unknown, number> | undefined;

  constructor(demand: Demand, tools: readonly Fields[]) {
    this.#demand = demand;
    this.#tools = tools;
  }

  blocks(holder: Fields, member: string): void {
    for (const block of holder.objects(member)) this.#block(block);
  }

  #block(block: Fields): void {
    const type = block.text("type") ?? "";
    describeCaching(block, this.#demand);
    if (SELF_CONTAINED.has(type)) return;
    if (CONTAINERS.has(type)) this.blocks(block, "content");
    else if (type === "image") this.#image(block.object("source"));
    else if (type === "document") this.#document(block.object("source"));
    else if (type === "tool_reference") this.#toolReference(block.get("tool_name") ?? block.get("name"));
    else if (type === "tool_addition") this.#toolAddition(block.object("tool"));
    else {
      this.#demand.addUnsized("content that the provider expands");
      this.blocks(block, "content");
      this.blocks(block, "tool_changes");
    }
  }

  #image(source: Fields | undefined): void {
    const type = source?.get("type");
    this.#demand.addImage(ANTHROPIC_IMAGE_TOKENS, type === "base64" ? source?.get("data") : undefined);
    // What a URL serves can change between the count and the call.
    if (type === "url") this.#demand.countable = false;
  }

  #document(source: Fields | undefined): void {
    const type = source?.get("type");
    // Citations cut even plain text into numbered pieces, so no document is bounded by its bytes.
    this.#demand.addUnsized("a document", type !== "url");
    if (source && type === "content") this.blocks(source, "content");
  }

  /** Each reference is replaced by the whole definition of the tool. */
  #toolReference(name: unknown): void {
    this.#toolBytes ??= new Map(this.#tools.map((it) => [it.get("name"), Buffer.byteLength(JSON.stringify(it.value))]));
    const bytes = this.#toolBytes.get(name);
    if (bytes === undefined) this.#demand.addUnsized("a reference to a tool");
    else this.#demand.inputTokens += bytes;
  }

  #toolAddition(change: Fields | undefined): void {
    const tool = change?.object("definition");
    if (!tool) this.#toolReference(change?.get("name"));
    // Messages are never rewritten, so a limit could be neither written into one nor lowered there.
    else if (takesMaxUses(tool)) this.#demand.addUnbounded("a server tool added in a message", "Declare it in tools");
    else describeTool(tool, this.#demand);
  }
}
