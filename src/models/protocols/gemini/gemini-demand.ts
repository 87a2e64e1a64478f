import { BUILT_IN_TOOL_TOKENS, GEMINI_LEAST_THINKING_TOKENS, PREAMBLE_TOKENS } from "../../allowances.js";
import { Demand } from "../../bounding/demand.js";
import { type Fields, malformed } from "../fields.js";
import type { ModelRequest } from "../protocol.js";
import { ProtoFields } from "./proto-fields.js";

const OWN_TOOLS = /^function_?[dD]eclarations$/;
const CLIENT_TOOLS = /^computer_?[uU]se$/;
/** Members of a part that carry all of their content. A thought's signature is its full text, encrypted. */
const TEXT_MEMBERS =
  /^(text|thought|thought_?signature|function_?(call|response)|executable_?code|code_?execution_?result)$/i;
const SILENT_MEDIA = /^(image\/|text\/|application\/pdf$)/;

export function describeGemini(request: ModelRequest): Demand {
  const body = new ProtoFields(request.body.value);
  const demand = new Demand(request.body.bytes.length + PREAMBLE_TOKENS);
  const config = body.object("generationConfig");
  if (config) describeOutput(config, demand);
  demand.tiers.push(...tiersNamed(body.word("serviceTier")));
  if (!body.has("contents")) throw malformed("contents must be a list with at least one entry");
  for (const content of [...body.objects("systemInstruction"), ...body.objects("contents")]) {
    describeParts(content, demand);
  }
  for (const tool of body.objects("tools")) describeTool(tool, demand);
  if (body.has("cachedContent")) describeUnseen("cached content", demand, true);
  if (body.has("continuationToken")) describeUnseen("a continued reply", demand, false);
  return demand;
}

export function tiersNamed(written: string | undefined): string[] {
  const tier = written?.toLowerCase().replace("service_tier_", "") ?? "standard";
  return tier === "standard" || tier === "unspecified" ? [] : [tier];
}

function describeOutput(config: ProtoFields, demand: Demand): void {
  demand.cap = config.integer("maxOutputTokens");
  demand.choices = config.integer("candidateCount") ?? 1;
  // Thoughts count against the cap in practice, but that is not promised, so a stated budget is held besides.
  const budget = config.object("thinkingConfig")?.integer("thinkingBudget", -1) ?? 0;
  if (budget > 0) demand.thinking = { budget, least: GEMINI_LEAST_THINKING_TOKENS, beyondCap: true };
  for (const modality of config.list("responseModalities")) {
    const name = typeof modality === "string" ? modality.toUpperCase() : "";
    if (name === "IMAGE") demand.need("image_output");
    else if (name === "AUDIO") demand.need("audio_output");
    else if (name !== "TEXT") throw malformed("responseModalities may name only TEXT, IMAGE and AUDIO");
  }
  if (config.has("speechConfig")) demand.need("audio_output");
  if (config.has("responseFormat")) demand.allow("audio_output");
}

function describeParts(holder: Fields, demand: Demand): void {
  for (const part of holder.objects("parts")) {
    const response = part.object("functionResponse");
    if (response) describeParts(response, demand);
    if (Object.keys(part.value).every((key) => TEXT_MEMBERS.test(key) || part.value[key] === null)) continue;
    const file = part.object("fileData");
    const type = (part.object("inlineData") ?? file)?.text("mimeType")?.toLowerCase() ?? "";
    if (type.startsWith("audio/") || type.startsWith("video/")) demand.need("audio_input");
    else if (file || !SILENT_MEDIA.test(type)) demand.allow("audio_input");
    // An uploaded file stays as it is, but what any other URL serves can change after it is counted.
    const fixed = !file || /^https:\/\/generativelanguage\.googleapis\.com\//.test(file.text("fileUri") ?? "");
    demand.addUnsized("media", fixed);
    // In this mode the model goes back to the media as often as it chooses.
    if (/agentic/i.test(part.text("mediaProcessing") ?? "")) demand.addUnbounded("agentic media processing");
  }
}

function describeTool(tool: Fields, demand: Demand): void {
  for (const [name, settings] of Object.entries(tool.value)) {
    if (settings === null || OWN_TOOLS.test(name)) continue;
    demand.inputTokens += BUILT_IN_TOOL_TOKENS;
    if (CLIENT_TOOLS.test(name)) continue;
    const shown = /^\w{1,64}$/.test(name) ? `the tool "${name}"` : "an unknown tool";
    demand.addUnbounded(`${shown}, whose uses cannot be limited`);
  }
}

function describeUnseen(feature: string, demand: Demand, countable: boolean): void {
  demand.addUnsized(feature, countable);
  demand.allow("audio_input");
}
