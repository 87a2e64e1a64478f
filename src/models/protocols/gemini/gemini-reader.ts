import { isObject, memberAt } from "../../../core/json.js";
import { SEARCH_FEE_PER_PROMPT } from "../../allowances.js";
import { count, optionalCount, type TokenCounts, type Usage } from "../../pricing/usage.js";
import { listOf, parseOrUndefined, parseReply } from "../fields.js";
import type { Call, CallFacts, EventFate, ReplyReader } from "../protocol.js";
import { tiersNamed } from "./gemini-demand.js";

/** Quotes within a JSON string are escaped, so generated text cannot match. */
const WORTH_PARSING = /"(?:finishReason|blockReason|groundingMetadata|error)"\s*:/;

/** Gemini has no closing event: a reply has ended once every candidate has a finish reason. */
export class GeminiReader implements ReplyReader {
  readonly #call: CallFacts;
  readonly #finished = new Set<unknown>();
  readonly #queries = new Set<unknown>();
  #ended = false;
  #failed = false;
  #usage: unknown;
  /** Every chunk can have running totals, so the latest is parsed only if no later one replaces it. */
  #unparsed: string | undefined;

  constructor({ route, demand, history }: Call) {
    this.#call = { route, demand, history };
  }

  get complete(): boolean {
    return this.#ended && !this.#failed;
  }

  event(data: string): EventFate {
    if (WORTH_PARSING.test(data)) this.#read(parseReply(data));
    else if (data.includes('"usageMetadata"')) this.#unparsed = data;
    return this.#ended || this.#failed ? "last" : "pass";
  }

  body(text: string): void {
    const reply = parseOrUndefined(text);
    for (const chunk of Array.isArray(reply) ? reply : [reply]) this.#read(chunk);
    // One whole object is a whole reply, whatever its candidates say.
    this.#ended ||= isObject(reply);
  }

  usage(): Usage | undefined {
    const usage = (this.#unparsed && parseReply(this.#unparsed)?.usageMetadata) || this.#usage;
    if (!isObject(usage)) return undefined;
    const { demand, route } = this.#call;
    const searches = SEARCH_FEE_PER_PROMPT.test(route.model) ? Math.min(1, this.#queries.size) : this.#queries.size;
    return {
      passes: [{ tokens: tokensOf(usage) }],
      tiers: typeof usage.serviceTier === "string" ? tiersNamed(usage.serviceTier) : demand.tiers,
      fees: { web_search: searches },
    };
  }

  #read(chunk: unknown): void {
    if (!isObject(chunk)) return;
    if (chunk.usageMetadata) [this.#usage, this.#unparsed] = [chunk.usageMetadata, undefined];
    if (chunk.error) this.#failed = true;
    for (const [position, candidate] of listOf(chunk.candidates).entries()) {
      if (memberAt(candidate, "finishReason")) this.#finished.add(memberAt(candidate, "index") ?? position);
      for (const query of listOf(memberAt(candidate, "groundingMetadata", "webSearchQueries"))) {
        if (query) this.#queries.add(query);
      }
    }
    const blocked = memberAt(chunk, "promptFeedback", "blockReason") !== undefined;
    this.#ended ||= blocked || this.#finished.size >= this.#call.demand.choices;
  }
}

/** Gemini leaves out a count that is zero. The prompt includes the cache, and the candidates exclude the thoughts. */
function tokensOf(usage: Record<string, unknown>): TokenCounts {
  const prompt = count(usage.promptTokenCount);
  const cached = optionalCount(usage.cachedContentTokenCount);
  const heard = ofModality(usage.promptTokensDetails, "AUDIO");
  const heardCached = Math.max(ofModality(usage.cacheTokensDetails, "AUDIO"), cached + heard - prompt);
  const fromTools = optionalCount(usage.toolUsePromptTokenCount);
  const answer = optionalCount(usage.candidatesTokenCount);
  const spoken = ofModality(usage.candidatesTokensDetails, "AUDIO");
  const drawn = ofModality(usage.candidatesTokensDetails, "IMAGE");
  const unexplained = optionalCount(usage.totalTokenCount) - prompt - fromTools - answer;
  return {
    input: count(prompt - cached - (heard - heardCached)) + fromTools,
    cache_read: cached - heardCached,
    audio_input: heard - heardCached,
    audio_cache_read: heardCached,
    output: answer - spoken - drawn,
    reasoning: Math.max(optionalCount(usage.thoughtsTokenCount), unexplained),
    audio_output: spoken,
    image_output: drawn,
  };
}

function ofModality(details: unknown, modality: string): number {
  return listOf(details)
    .filter((detail) => memberAt(detail, "modality") === modality)
    .reduce<number>((sum, detail) => sum + optionalCount(memberAt(detail, "tokenCount")), 0);
}
