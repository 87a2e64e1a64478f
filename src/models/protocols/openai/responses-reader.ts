import { isObject, memberAt } from "../../../core/json.js";
import { ITEM_FRAMING_TOKENS } from "../../allowances.js";
import type { Fee } from "../../pricing/rates.js";
import { count, NO_USAGE, type Usage } from "../../pricing/usage.js";
import { listOf, parseReply } from "../fields.js";
import type { Call, CallFacts, EventFate, ReplyReader } from "../protocol.js";
import { readUsage, type UsageNames } from "./shared.js";

const NAMES: UsageNames = {
  input: "input_tokens",
  inputDetails: "input_tokens_details",
  output: "output_tokens",
  outputDetails: "output_tokens_details",
};
/** Quotes within a JSON string are escaped, so generated text cannot match. */
const WORTH_PARSING = /"type"\s*:\s*"(?:response\.(?:completed|incomplete|failed|output_item\.(?:added|done))|error)"/;
const ENDINGS: unknown[] = ["response.completed", "response.incomplete", "response.failed"];
/** Failures that come before any model runs, though a stream has already begun. */
const TURNED_AWAY = /^(rate_limit_exceeded|insufficient_quota|context_length_exceeded|server_is_overloaded|slow_down)$/;
/** These tools have fees that no reply shows. */
const UNMETERED_ITEMS: unknown[] = ["code_interpreter_call", "image_generation_call"];
/** Items whose whole content was generated, and so is no larger than the reply's output. */
const GENERATED_ITEMS: unknown[] = ["message", "reasoning", "function_call", "custom_tool_call"];

export class ResponsesReader implements ReplyReader {
  complete = false;
  readonly #call: CallFacts;
  readonly #stored: boolean;
  /** A truncated call reports less than the history that is kept. */
  readonly #truncated: boolean;
  /** Items as they were streamed. Their encrypted content can differ from that in the final response. */
  readonly #streamedItems: unknown[] = [];
  #began = false;
  #usage: Usage | undefined;

  constructor({ request, route, demand, history }: Call) {
    this.#call = { route, demand, history };
    this.#stored = request.body.value.store !== false;
    this.#truncated = request.body.value.truncation === "auto";
  }

  event(data: string): EventFate {
    const event = WORTH_PARSING.test(data) ? parseReply(data) : undefined;
    this.#began ||= data.includes('.delta"');
    if (!event) return "pass";
    if (ENDINGS.includes(event.type)) {
      this.#finish(isObject(event.response) ? event.response : {});
      return "last";
    }
    if (event.type === "error") {
      if (this.#turnedAway(event.error ?? event)) [this.#usage, this.complete] = [NO_USAGE, true];
      return "last";
    }
    this.#began = true;
    if (event.type === "response.output_item.done") this.#streamedItems.push(essentials(event.item));
    return "pass";
  }

  body(text: string): void {
    const response = parseReply(text);
    if (response && response.status !== "queued" && response.status !== "in_progress") this.#finish(response);
  }

  usage(): Usage | undefined {
    return this.#usage;
  }

  #finish(response: Record<string, unknown>): void {
    this.complete = true;
    const output = listOf(response.output);
    this.#began ||= output.length > 0;
    if (!isObject(response.usage)) {
      if (this.#turnedAway(response.error)) this.#usage = NO_USAGE;
      return;
    }
    this.#remember(response, [...output, ...this.#streamedItems]);
    const items = output.length >= this.#streamedItems.length ? output : this.#streamedItems;
    if (items.some((item) => UNMETERED_ITEMS.includes(memberAt(item, "type")))) return;
    this.#usage = { ...readUsage(response.usage, response.service_tier, NAMES, this.#call), fees: this.#fees(items) };
  }

  #turnedAway(error: unknown): boolean {
    const code = memberAt(error, "code");
    return !this.#began && typeof code === "string" && TURNED_AWAY.test(code);
  }

  /** Opening a page or looking within one is free; only a search has a fee. */
  #fees(items: readonly unknown[]): Partial<Record<Fee, number>> {
    const ofType = (type: string) => items.filter((item) => memberAt(item, "type") === type);
    const searches = ofType("web_search_call").filter(
      (it) => (memberAt(it, "action", "type") ?? "search") === "search",
    );
    const preview = this.#call.demand.tools.some(({ fees }) => fees !== "any" && fees.includes("web_search_preview"));
    return {
      [preview ? "web_search_preview" : "web_search"]: searches.length,
      file_search: ofType("file_search_call").length,
    };
  }

  #remember(response: Record<string, unknown>, items: unknown[]): void {
    const { history, route, demand } = this.#call;
    const input = count(memberAt(response.usage, "input_tokens"));
    const output = count(memberAt(response.usage, "output_tokens"));
    if (this.#stored && !this.#truncated) history.record(route, response.id, demand.sizeAfter(input, output));
    for (const item of items) {
      if (!GENERATED_ITEMS.includes(memberAt(item, "type"))) continue;
      history.record(route, memberAt(item, "encrypted_content"), output + ITEM_FRAMING_TOKENS);
      if (this.#stored) history.record(route, memberAt(item, "id"), output + ITEM_FRAMING_TOKENS);
    }
  }
}

/** Keeps what pricing needs of an item, so that a long stream's text is not held in memory. */
function essentials(item: unknown): object {
  const { type, id, encrypted_content, action } = isObject(item) ? item : {};
  return { type, id, encrypted_content, action: { type: memberAt(action, "type") } };
}
