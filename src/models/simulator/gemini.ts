import { allInput, type Dialect, eventStream, type Reply, type Stream, words } from "./dialect.js";
import type { SimulatedRequest } from "./types.js";

/** Gemini generateContent. */
export const gemini: Dialect = {
  // Gemini fills its cache by a separate request, so written tokens are ordinary input here.
  usage: (tokens) => ({
    promptTokenCount: allInput(tokens),
    cachedContentTokenCount: tokens.cacheRead || undefined,
    candidatesTokenCount: tokens.output,
    totalTokenCount: allInput(tokens) + tokens.output,
  }),

  body: (reply, request) => lastChunk(parts(reply.text ? [reply.text] : [], reply), reply, request),

  stream(reply, request) {
    const all = parts(words(reply.text), reply);
    const chunks = [
      ...all.slice(0, -1).map((part) => chunk({ content: { role: "model", parts: [part] } }, reply, request)),
      lastChunk(all.slice(-1), reply, request),
    ].map((data) => JSON.stringify(data));
    return /[?&]alt=sse(&|$)/.test(request.path)
      ? eventStream(chunks.map((data) => `data: ${data}\r\n\r\n`))
      : jsonArray(chunks);
  },
};

function parts(texts: readonly string[], { toolCall }: Reply): object[] {
  const calls = toolCall ? [{ functionCall: { name: toolCall.name, args: toolCall.arguments } }] : [];
  return [...texts.map((text) => ({ text })), ...calls];
}

function chunk(candidate: object, reply: Reply, request: SimulatedRequest) {
  return { candidates: [{ ...candidate, index: 0 }], modelVersion: request.model, responseId: reply.id };
}

function lastChunk(lastParts: readonly object[], reply: Reply, request: SimulatedRequest) {
  const candidate = { content: { role: "model", parts: lastParts }, finishReason: "STOP" };
  return { ...chunk(candidate, reply, request), usageMetadata: reply.usage };
}

function jsonArray(elements: readonly string[]): Stream {
  const frames = elements.map((element, index) => (index === 0 ? "[" : ",\r\n") + element);
  return { contentType: "application/json", frames: [...frames, "]"] };
}
