import { allInput, type Dialect, eventStream, namedFrame, type Reply, type TypedEvent, words } from "./dialect.js";
import type { SimulatedRequest, SimulatedToolCall } from "./types.js";

/** OpenAI Responses. */
export const responses: Dialect = {
  usage: (tokens) => ({
    input_tokens: allInput(tokens),
    input_tokens_details: { cached_tokens: tokens.cacheRead, cache_write_tokens: tokens.cacheWrite },
    output_tokens: tokens.output,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: allInput(tokens) + tokens.output,
  }),

  body: response,

  stream(reply, request) {
    const completed = response(reply, request);
    const started = { ...completed, status: "in_progress", output: [], usage: null };
    const events = [
      { type: "response.created", response: started },
      { type: "response.in_progress", response: started },
      ...outputItems(reply).flatMap(itemEvents),
      { type: "response.completed", response: completed },
    ];
    return eventStream(events.map((event, sequence_number) => namedFrame({ ...event, sequence_number })));
  },
};

/** An output item as it ends, what it lacks when first announced, and the events that fill it in. */
interface OutputItem {
  readonly item: TypedEvent & { readonly id: string };
  readonly empty: object;
  readonly events: readonly TypedEvent[];
}

function response(reply: Reply, request: SimulatedRequest) {
  return {
    id: `resp_${reply.id}`,
    object: "response",
    created_at: reply.createdSeconds,
    status: "completed",
    error: null,
    incomplete_details: null,
    model: request.model,
    max_output_tokens: request.outputCap ?? null,
    service_tier: "default",
    output: outputItems(reply).map(({ item }) => item),
    usage: reply.usage,
  };
}

function outputItems({ id, text, toolCall }: Reply): OutputItem[] {
  return [...(text ? [message(id, text)] : []), ...(toolCall ? [functionCall(id, toolCall)] : [])];
}

function message(id: string, text: string): OutputItem {
  const part = { type: "output_text", text, annotations: [], logprobs: [] };
  const events = [
    { type: "response.content_part.added", part: { ...part, text: "" } },
    ...words(text).map((delta) => ({ type: "response.output_text.delta", delta, logprobs: [] })),
    { type: "response.output_text.done", text, logprobs: [] },
    { type: "response.content_part.done", part },
  ];
  return {
    item: { type: "message", id: `msg_${id}`, status: "completed", role: "assistant", content: [part] },
    empty: { content: [] },
    events: events.map((event) => ({ ...event, content_index: 0 })),
  };
}

function functionCall(id: string, call: SimulatedToolCall): OutputItem {
  const invocation = { name: call.name, arguments: JSON.stringify(call.arguments) };
  return {
    item: { type: "function_call", id: `fc_${id}`, call_id: `call_${id}`, status: "completed", ...invocation },
    empty: { arguments: "" },
    events: [
      { type: "response.function_call_arguments.delta", delta: invocation.arguments },
      { type: "response.function_call_arguments.done", ...invocation },
    ],
  };
}

function itemEvents({ item, empty, events }: OutputItem, output_index: number): TypedEvent[] {
  return [
    { type: "response.output_item.added", output_index, item: { ...item, ...empty, status: "in_progress" } },
    ...events.map((event) => ({ ...event, output_index, item_id: item.id })),
    { type: "response.output_item.done", output_index, item },
  ];
}
