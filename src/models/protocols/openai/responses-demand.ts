import { Refusal } from "../../../core/refusal.js";
import { BUILT_IN_TOOL_TOKENS, PREAMBLE_TOKENS, SEARCH_CONTEXT_TOKENS } from "../../allowances.js";
import { Demand } from "../../bounding/demand.js";
import type { HistorySizes } from "../../bounding/history.js";
import type { Fee } from "../../pricing/rates.js";
import type { Route } from "../../routing/route.js";
import { Fields, malformed } from "../fields.js";
import type { ModelRequest } from "../protocol.js";
import { describeImage, describeOptions } from "./shared.js";

const OWN_TOOLS = ["function", "custom"];
/** OpenAI defines these, and the client runs them. */
const CLIENT_TOOLS = ["local_shell", "apply_patch", "computer", "computer_use_preview"];
const TEXT_PARTS = ["input_text", "output_text", "text", "refusal"];
/** Items that carry all of their content, as text or as parts. */
const CLIENT_ITEM =
  /^(message|(function|custom_tool|local_shell|shell|apply_patch|computer|tool_search)_call(_output)?)$/;

export function describeResponses(request: ModelRequest, route: Route, history: HistorySizes): Demand {
  const body = new Fields(request.body.value);
  if (body.flag("background")) {
    throw new Refusal("unboundable", "A background response is billed after its call has ended. Remove background.");
  }
  const demand = new Demand(request.body.bytes.length + PREAMBLE_TOKENS);
  demand.cap = body.integer("max_output_tokens");
  demand.capIsShared = true;
  for (const name of ["max_tokens", "max_completion_tokens"]) {
    if ((body.integer(name) ?? demand.cap) !== demand.cap) {
      throw malformed(`servers would disagree on ${name}; send one cap, as max_output_tokens`);
    }
  }
  describeOptions(body, demand);
  describeServerWork(body, demand);
  new InputWalk(demand, (reference) => history.tokensOf(route, reference)).request(body);
  return demand;
}

function describeServerWork(body: Fields, demand: Demand): void {
  const team = body.object("multi_agent");
  if (team && team.get("enabled") !== false) demand.addUnbounded('"multi_agent"');
  const mode = body.object("reasoning")?.word("mode") ?? "standard";
  if (mode !== "standard") demand.addUnbounded(`the reasoning mode "${mode}"`, "Use the standard mode");
  demand.compacts = body.has("context_management");
  // Other calls can add to a conversation after it is counted, and the counter does not take stored prompts.
  for (const stored of ["conversation", "prompt"]) {
    if (!body.has(stored)) continue;
    demand.addHistory(`a stored ${stored}`, undefined);
    demand.countable = false;
  }
}

class InputWalk {
  readonly #demand: Demand;
  readonly #recorded: (reference: string) => number | undefined;
  readonly #fees = new Set<Fee>();
  /** The most that one call of any server tool adds to the context. Undefined while there is no server tool. */
  #resultTokens: number | undefined;

  constructor(demand: Demand, recorded: (reference: string) => number | undefined) {
    this.#demand = demand;
    this.#recorded = recorded;
  }

  request(body: Fields): void {
    if (body.has("previous_response_id")) this.#history("a stored response", body.text("previous_response_id"));
    for (const item of [...body.objects("instructions"), ...body.objects("input")]) this.#item(item);
    this.#tools(body);
    // A stored prompt brings its own tools, unless the request names some.
    const unseenTools = body.has("prompt") && !body.has("tools");
    if (unseenTools) this.#serverTool(Infinity);
    const uses = body.integer("max_tool_calls");
    if (this.#resultTokens === undefined) return;
    this.#demand.tools.push({ uses, fees: unseenTools ? "any" : [...this.#fees], resultTokens: this.#resultTokens });
  }

  #item(item: Fields): void {
    const type = item.text("type") ?? (item.has("role") ? "message" : "item_reference");
    if (CLIENT_ITEM.test(type)) {
      for (const part of item.objects("content")) this.#part(part);
      if (type !== "shell_call_output") for (const part of item.objects("output")) this.#part(part);
    } else if (type === "additional_tools" || type === "tool_search_output") this.#tools(item);
    else if (type === "compaction_trigger") this.#demand.compacts = true;
    else if (type === "item_reference") this.#history("a stored item", item.text("id"));
    else if (item.has("encrypted_content")) this.#history("encrypted content", item.text("encrypted_content"));
    else if (type !== "reasoning" && type !== "web_search_call") this.#demand.addUnsized("an item of a server tool");
    else if (item.has("id")) this.#history("a stored item", item.text("id"));
  }

  #part(part: Fields): void {
    const type = part.text("type") ?? "";
    if (TEXT_PARTS.includes(type)) return;
    if (type === "input_image" || type === "computer_screenshot") {
      describeImage(part.get("image_url"), this.#demand);
      return;
    }
    if (type === "input_audio") this.#demand.need("audio_input");
    this.#demand.addUnsized(type === "input_file" ? "a file" : "content that is not text", !part.has("file_url"));
  }

  #tools(holder: Fields): void {
    for (const tool of holder.objects("tools")) {
      const type = tool.word("type") ?? "function";
      if (type === "namespace") this.#tools(tool);
      else if (!OWN_TOOLS.includes(type)) this.#builtInTool(tool, type);
    }
  }

  #builtInTool(tool: Fields, type: string): void {
    this.#demand.inputTokens += BUILT_IN_TOOL_TOKENS;
    if (CLIENT_TOOLS.includes(type)) return;
    if (type === "shell" && (tool.object("environment")?.get("type") ?? "local") === "local") return;
    if (type === "tool_search" && tool.get("execution") === "client") return;
    if (/^web_search(_preview)?(_[\d_]+)?$/.test(type)) {
      const unlimited = (tool.get("return_token_budget") ?? "default") !== "default";
      const fee = type.includes("preview") ? "web_search_preview" : "web_search";
      this.#serverTool(unlimited ? Infinity : SEARCH_CONTEXT_TOKENS, fee);
    } else if (type === "file_search") this.#serverTool(Infinity, "file_search");
    else if (type === "tool_search") this.#serverTool(Infinity);
    else this.#demand.addUnbounded(`the tool type "${type}"`);
  }

  #serverTool(resultTokens: number, fee?: Fee): void {
    this.#resultTokens = Math.max(this.#resultTokens ?? 0, resultTokens);
    if (fee) this.#fees.add(fee);
  }

  #history(feature: string, reference: string | undefined): void {
    this.#demand.addHistory(feature, reference === undefined ? undefined : this.#recorded(reference));
  }
}
