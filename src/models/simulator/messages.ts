import { type Dialect, eventStream, namedFrame, type Reply, type TypedEvent, words } from "./dialect.js";
import type { SimulatedRequest, SimulatedToolCall } from "./types.js";

/** Anthropic Messages. */
export const messages: Dialect = {
  usage: (tokens) => ({
    input_tokens: tokens.input,
    cache_read_input_tokens: tokens.cacheRead,
    cache_creation_input_tokens: tokens.cacheWrite,
    cache_creation: { ephemeral_5m_input_tokens: tokens.cacheWrite, ephemeral_1h_input_tokens: 0 },
    output_tokens: tokens.output,
    service_tier: "standard",
  }),

  body: message,

  stream(reply, request) {
    const whole = message(reply, request);
    // The opening event knows the input but not yet the output, so a reader that stops there undercharges.
    const usageSoFar = reply.usage && { ...reply.usage, output_tokens: 0 };
    const events = [
      { type: "message_start", message: { ...whole, content: [], stop_reason: null, usage: usageSoFar } },
      { type: "ping" },
      ...contentBlocks(reply).flatMap(blockEvents),
      { type: "message_delta", delta: { stop_reason: whole.stop_reason, stop_sequence: null }, usage: reply.usage },
      { type: "message_stop" },
    ];
    return eventStream(events.map(namedFrame));
  },
};

/** A content block as it ends, what it lacks when first announced, and the deltas that fill it in. */
interface ContentBlock {
  readonly block: object;
  readonly empty: object;
  readonly deltas: readonly object[];
}

function message(reply: Reply, request: SimulatedRequest) {
  return {
    id: `msg_${reply.id}`,
    type: "message",
    role: "assistant",
    model: request.model,
    content: contentBlocks(reply).map(({ block }) => block),
    stop_reason: reply.toolCall ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: reply.usage,
  };
}

function contentBlocks({ id, text, toolCall }: Reply): ContentBlock[] {
  return [...(text ? [textBlock(text)] : []), ...(toolCall ? [toolUseBlock(id, toolCall)] : [])];
}

function textBlock(text: string): ContentBlock {
  return {
    block: { type: "text", text },
    empty: { text: "" },
    deltas: words(text).map((word) => ({ type: "text_delta", text: word })),
  };
}

function toolUseBlock(id: string, call: SimulatedToolCall): ContentBlock {
  return {
    block: { type: "tool_use", id: `toolu_${id}`, name: call.name, input: call.arguments },
    empty: { input: {} },
    deltas: [{ type: "input_json_delta", partial_json: JSON.stringify(call.arguments) }],
  };
}

function blockEvents({ block, empty, deltas }: ContentBlock, index: number): TypedEvent[] {
  return [
    { type: "content_block_start", index, content_block: { ...block, ...empty } },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}
