import { memberAt } from "../../core/json.js";
import { allInput, type Dialect, eventStream, type Reply, words } from "./dialect.js";
import type { SimulatedRequest } from "./types.js";

/** OpenAI chat completions. */
export const chat: Dialect = {
  usage: (tokens) => ({
    prompt_tokens: allInput(tokens),
    completion_tokens: tokens.output,
    total_tokens: allInput(tokens) + tokens.output,
    prompt_tokens_details: { cached_tokens: tokens.cacheRead, cache_write_tokens: tokens.cacheWrite, audio_tokens: 0 },
    completion_tokens_details: { reasoning_tokens: 0, audio_tokens: 0 },
  }),

  body(reply, request) {
    const call = toolCall(reply);
    const message = { role: "assistant", content: reply.text || null, refusal: null, tool_calls: call && [call] };
    const choice = { index: 0, message, logprobs: null, finish_reason: finishReason(reply) };
    return { ...envelope("chat.completion", reply, request), choices: [choice], usage: reply.usage };
  },

  stream(reply, request) {
    const wantsUsage = memberAt(request.body, "stream_options", "include_usage") === true;
    const head = { ...envelope("chat.completion.chunk", reply, request), usage: wantsUsage ? null : undefined };
    const chunk = (delta: object, finish_reason: string | null = null) => ({
      ...head,
      choices: [{ index: 0, delta, logprobs: null, finish_reason }],
    });
    const chunks = [
      chunk({ role: "assistant", content: "", refusal: null }),
      ...words(reply.text).map((content) => chunk({ content })),
      ...toolCallDeltas(reply).map((delta) => chunk({ tool_calls: [{ index: 0, ...delta }] })),
      chunk({}, finishReason(reply)),
      ...(wantsUsage && reply.usage ? [{ ...head, choices: [], usage: reply.usage }] : []),
    ];
    return eventStream([...chunks.map((data) => `data: ${JSON.stringify(data)}\n\n`), "data: [DONE]\n\n"]);
  },
};

function envelope(object: string, reply: Reply, { model }: SimulatedRequest) {
  return { id: `chatcmpl-${reply.id}`, object, created: reply.createdSeconds, model, service_tier: "default" };
}

function toolCall({ id, toolCall: call }: Reply) {
  if (!call) return undefined;
  return {
    id: `call_${id}`,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
  };
}

function toolCallDeltas(reply: Reply): object[] {
  const call = toolCall(reply);
  if (!call) return [];
  return [
    { ...call, function: { ...call.function, arguments: "" } },
    { function: { arguments: call.function.arguments } },
  ];
}

function finishReason(reply: Reply): string {
  return reply.toolCall ? "tool_calls" : "stop";
}
