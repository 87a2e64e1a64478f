import { isObject, memberAt } from "../../../core/json.js";
import { count, NO_USAGE, optionalCount, type Pass, type Usage } from "../../pricing/usage.js";
import { listOf, parseReply } from "../fields.js";
import type { Call, CallFacts, EventFate, ReplyReader } from "../protocol.js";

/** Quotes within a JSON string are escaped, so generated text cannot match. */
const WORTH_PARSING = /"type"\s*:\s*"(?:message_|error")/;
const USAGE_MEMBERS = [
  "input_tokens",
  "output_tokens",
  "cache_read_input_tokens",
  "cache_creation_input_tokens",
  "cache_creation",
  "iterations",
  "server_tool_use",
  "service_tier",
  "speed",
  "inference_geo",
];

export class MessagesReader implements ReplyReader {
  complete = false;
  readonly #call: CallFacts;
  readonly #sizesThread: boolean;
  /** The latest value of each member, since a delta's counts are cumulative and it may leave some out. */
  readonly #usage: Record<string, unknown> = {};
  #id: unknown;
  #state: "waiting" | "started" | "counted" | "turned away" = "waiting";

  constructor({ request, route, demand, history }: Call) {
    this.#call = { route, demand, history };
    // Compaction and context editing make a call report less than its thread keeps.
    const edits = listOf(memberAt(request.body.value, "context_management", "edits"));
    const trimmed = demand.compacts || edits.some((edit) => memberAt(edit, "keep") !== "all");
    this.#sizesThread = isObject(request.body.value.thread) && !trimmed;
  }

  event(data: string): EventFate {
    const event = WORTH_PARSING.test(data) ? parseReply(data) : undefined;
    switch (event?.type) {
      case "message_start":
        this.#state = "started";
        this.#id = memberAt(event, "message", "id");
        this.#merge(memberAt(event, "message", "usage"));
        return "pass";
      case "message_delta":
        this.#merge(event.usage);
        // The output count in message_start is only a placeholder.
        if (memberAt(event, "usage", "output_tokens") != null) this.#state = "counted";
        return "pass";
      case "message_stop":
        this.complete = true;
        this.#rememberThread();
        return "last";
      case "error":
        // Before message_start nothing has run. After it, the provider does not say what it will bill.
        if (this.#state === "waiting") [this.#state, this.complete] = ["turned away", true];
        return "last";
      default:
        return "pass";
    }
  }

  body(text: string): void {
    const reply = parseReply(text);
    this.complete = reply !== undefined && reply.type !== "error";
    this.#state = "counted";
    this.#id = reply?.id;
    this.#merge(reply?.usage);
    this.#rememberThread();
  }

  usage(): Usage | undefined {
    if (this.#state !== "counted") return this.#state === "turned away" ? NO_USAGE : undefined;
    const usage = this.#usage;
    const iterations = listOf(usage.iterations);
    return {
      passes: (iterations.length > 0 ? iterations : [usage]).map((it) => this.#pass(it)),
      tiers: this.#tiers(),
      fees: { web_search: optionalCount(memberAt(usage, "server_tool_use", "web_search_requests")) },
    };
  }

  #rememberThread(): void {
    if (!this.#sizesThread || this.#state !== "counted") return;
    const { route, demand, history } = this.#call;
    const { output = 0, ...inputs } = this.#pass(this.#usage).tokens;
    const input = Object.values(inputs).reduce((sum, tokens) => sum + tokens, 0);
    history.record(route, this.#id, demand.sizeAfter(input, output));
  }

  #merge(usage: unknown): void {
    if (!isObject(usage)) return;
    for (const name of USAGE_MEMBERS) this.#usage[name] = usage[name] ?? this.#usage[name];
  }

  #pass(reported: unknown): Pass {
    const split = (name: string) => optionalCount(memberAt(reported, "cache_creation", name));
    const [short, long] = [split("ephemeral_5m_input_tokens"), split("ephemeral_1h_input_tokens")];
    const written = optionalCount(memberAt(reported, "cache_creation_input_tokens"));
    // Writes that the reply does not split are charged at the longest lifetime that the request asked for.
    const unsplit = Math.max(0, written - short - long);
    const forAnHour = this.#call.demand.mayUse.includes("cache_write_1h");
    const model = memberAt(reported, "model");
    return {
      model: typeof model === "string" ? model : undefined,
      tokens: {
        input: count(memberAt(reported, "input_tokens")),
        cache_read: optionalCount(memberAt(reported, "cache_read_input_tokens")),
        cache_write: short + (forAnHour ? 0 : unsplit),
        cache_write_1h: long + (forAnHour ? unsplit : 0),
        output: count(memberAt(reported, "output_tokens")),
      },
    };
  }

  /** Where the reply is silent, what was asked for is taken to have applied. */
  #tiers(): string[] {
    const { speed, inference_geo, service_tier } = this.#usage;
    const asked = this.#call.demand.tiers;
    const applied = [speed ?? asked.find((it) => it === "fast"), inference_geo ?? asked.find((it) => it !== "fast")];
    return [...new Set([...applied, service_tier])].filter((tier) => typeof tier === "string");
  }
}
