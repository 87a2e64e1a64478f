import { isObject } from "../../../core/json.js";
import type { Usage } from "../../pricing/usage.js";
import { Fields, listOf, parseReply } from "../fields.js";
import type { Call, CallFacts, EventFate, ModelRequest, ReplyReader } from "../protocol.js";
import { readUsage, type UsageNames } from "./shared.js";

const NAMES: UsageNames = {
  input: "prompt_tokens",
  inputDetails: "prompt_tokens_details",
  output: "completion_tokens",
  outputDetails: "completion_tokens_details",
};
/** Quotes within a JSON string are escaped, so generated text cannot match. */
const WORTH_PARSING = /"(?:usage|error)"\s*:\s*[{"]/;
const SERVICE_TIER = /"service_tier"\s*:\s*"(\w+)"/;

export function asksForUsage(request: ModelRequest): boolean {
  return new Fields(request.body.value).object("stream_options")?.flag("include_usage") ?? false;
}

export class ChatReader implements ReplyReader {
  readonly #call: CallFacts;
  readonly #hidesUsage: boolean;
  #usage: unknown;
  #tier: unknown;
  #ended = false;
  #failed = false;

  constructor({ request, route, demand, history }: Call) {
    this.#call = { route, demand, history };
    this.#hidesUsage = request.stream && !asksForUsage(request);
  }

  get complete(): boolean {
    return this.#ended && !this.#failed;
  }

  event(data: string): EventFate {
    if (data.startsWith("[DONE]")) {
      this.#ended = true;
      return "last";
    }
    this.#tier ??= SERVICE_TIER.exec(data)?.[1];
    const chunk = WORTH_PARSING.test(data) ? parseReply(data) : undefined;
    if (!chunk) return "pass";
    this.#read(chunk);
    const onlyUsage = isObject(chunk.usage) && !chunk.error && listOf(chunk.choices).length === 0;
    return onlyUsage && this.#hidesUsage ? "hide" : "pass";
  }

  body(text: string): void {
    const reply = parseReply(text);
    this.#ended = reply !== undefined;
    if (reply) this.#read(reply);
  }

  usage(): Usage | undefined {
    return this.#usage === undefined ? undefined : readUsage(this.#usage, this.#tier, NAMES, this.#call);
  }

  /** Where a server repeats running totals, the last one counts. */
  #read(reply: Record<string, unknown>): void {
    if (isObject(reply.usage)) this.#usage = reply.usage;
    if (reply.error) this.#failed = true;
    this.#tier = reply.service_tier ?? this.#tier;
  }
}
