import { PREAMBLE_TOKENS } from "../../allowances.js";
import { Demand, type Terms } from "../../bounding/demand.js";
import { Fields, malformed } from "../fields.js";
import { identifyByBody, modelEdits } from "../model-in-body.js";
import type { Call, Edit, ModelRequest, Protocol } from "../protocol.js";
import { asksForUsage, ChatReader } from "./chat-reader.js";
import { openaiErrors } from "./errors.js";
import { describeImage, describeOptions, tierEdits } from "./shared.js";

const CAPS = ["max_completion_tokens", "max_tokens"];
/** Caps that only some compatible servers read. They can override the standard ones, but cannot stand in for them. */
const FOREIGN_CAPS = ["max_output_tokens", "max_new_tokens", "n_predict"];
/** vLLM generates `best_of` sequences, and llama.cpp has a second name for `n`. */
const CHOICES = ["n", "best_of", "n_cmpl"];
const TEXT_PARTS = ["text", "refusal", "thinking"];

export const chat: Protocol = {
  name: "chat",
  api: "openai",
  path: /^\/v1\/chat\/completions$/,
  ...openaiErrors,
  identify: identifyByBody,
  describe,
  edits,
  upstreamPath: () => "/chat/completions",
  reader: (call) => new ChatReader(call),
};

function describe(request: ModelRequest): Demand {
  const body = new Fields(request.body.value);
  const demand = new Demand(request.body.bytes.length + PREAMBLE_TOKENS);
  describeOutput(body, demand);
  describeOptions(body, demand);
  describeCaching(body, demand);
  if (!Array.isArray(body.get("messages"))) throw malformed("messages must be a list");
  for (const message of body.objects("messages")) {
    describeCaching(message, demand);
    if (message.has("audio")) describeAudio(demand);
    for (const part of message.objects("content")) describePart(part, demand);
  }
  for (const tool of body.objects("tools")) {
    const type = tool.word("type") ?? "function";
    if (type !== "function" && type !== "custom") demand.addUnbounded(`the tool type "${type}"`);
    describeCaching(tool, demand);
  }
  if (body.has("web_search_options")) {
    demand.addUnbounded('"web_search_options"', "Use the web_search tool of /v1/responses, which can be limited");
  }
  if (body.has("chat_template")) demand.addUnsized("a chat template");
  return demand;
}

function describeOutput(body: Fields, demand: Demand): void {
  demand.cap = body.integer("max_completion_tokens") ?? body.integer("max_tokens");
  for (const name of [...CAPS, ...FOREIGN_CAPS]) {
    const cap = body.integer(name);
    if (cap !== undefined && cap !== demand.cap) {
      throw malformed(`servers would disagree on ${name}; send one cap, as max_completion_tokens or max_tokens`);
    }
  }
  for (const name of CHOICES) demand.choices = Math.max(demand.choices, body.integer(name) ?? 1);
  // Predicted tokens that the model rejects are billed as output.
  if (body.has("prediction")) demand.extraOutputTokens = Buffer.byteLength(JSON.stringify(body.get("prediction")));
  const modalities = body.list("modalities");
  if (modalities.includes("audio") || body.has("audio")) demand.need("audio_output");
  if (modalities.includes("image")) demand.need("image_output");
  // Routers pass these budgets on to providers that reject a cap at or below them.
  const budgets = [body.objects("reasoning")[0]?.get("max_tokens"), body.objects("thinking")[0]?.get("budget_tokens")];
  for (const budget of budgets) {
    if (typeof budget === "number") demand.leastCap = Math.max(demand.leastCap, Math.floor(budget) + 1);
  }
}

function describePart(part: Fields, demand: Demand): void {
  const type = part.text("type");
  describeCaching(part, demand);
  if (type === "image_url") describeImage(part.objects("image_url")[0]?.get("url") ?? part.get("image_url"), demand);
  else if (type === "input_audio" || type === "audio_url") describeAudio(demand);
  else if (type === undefined || !TEXT_PARTS.includes(type)) {
    demand.addUnsized(type === "file" ? "a file" : "content of an unknown type");
    if (type !== "file") demand.allow("audio_input");
  }
}

function describeAudio(demand: Demand): void {
  demand.need("audio_input");
  demand.addUnsized("audio");
}

/** Routers take Anthropic's cache markers in this protocol too. */
function describeCaching(holder: Fields, demand: Demand): void {
  if (holder.object("cache_control")?.get("ttl") === "1h") demand.allow("cache_write_1h");
}

function edits(call: Call, terms: Terms): Edit[] {
  const { request, route } = call;
  const changes = [...modelEdits(request, route), ...capEdits(call, terms), ...tierEdits(terms)];
  if (request.stream && !asksForUsage(request)) {
    const value = { ...new Fields(request.body.value).object("stream_options")?.value, include_usage: true };
    changes.push({ member: "stream_options", value, shown: { include_usage: true } });
  }
  return changes;
}

function capEdits({ request, route, demand }: Call, terms: Terms): Edit[] {
  const body = request.body.value;
  const ignored = route.capField === "max_tokens" && body.max_tokens == null;
  const cap = terms.cap ?? (ignored ? demand.cap : undefined);
  if (cap === undefined) return [];
  const sent = [...CAPS, ...FOREIGN_CAPS].filter((name) => body[name] != null);
  if (!ignored) return (sent.length > 0 ? sent : [route.capField]).map((member) => ({ member, value: cap }));
  // The cap moves, because some servers reject a request that has both.
  return [{ member: "max_tokens", value: cap }, ...sent.map((member) => ({ member, value: null }))];
}
