import { messages } from "./protocols/anthropic/messages.js";
import { gemini } from "./protocols/gemini/gemini.js";
import { chat } from "./protocols/openai/chat.js";
import { embeddings } from "./protocols/openai/embeddings.js";
import { responses } from "./protocols/openai/responses.js";
import type { IncomingRequest, ModelRequest, Protocol } from "./protocols/protocol.js";
import type { Route } from "./routing/route.js";

export const PROTOCOLS = { chat, messages, responses, embeddings, gemini } as const;

export interface Endpoint {
  protocol: Protocol;
  /** A free endpoint only counts tokens, and takes `freeCall` in place of `planCall`. */
  free: boolean;
}

const ENDPOINTS = Object.values(PROTOCOLS).flatMap((protocol) => [
  { path: protocol.path, endpoint: { protocol, free: false } },
  ...(protocol.counting ? [{ path: protocol.counting.path, endpoint: { protocol, free: true } }] : []),
]);

/** The path has no query string. Undefined means that the route is not metered, and must not be forwarded. */
export function findEndpoint(method: string, path: string): Endpoint | undefined {
  return method === "POST" ? ENDPOINTS.find((it) => it.path.test(path))?.endpoint : undefined;
}

/** Finds the model that a request to a metered or a free endpoint names. Throws a `malformed` refusal. */
export function readRequest(protocol: Protocol, request: IncomingRequest): ModelRequest {
  const { model, stream } = protocol.identify(request);
  const { path, query, headers, body } = request;
  return { protocol, path, query, headers, body, model, stream };
}

/** What to send to the provider for an agent's request to a free endpoint. */
export function freeCall(request: ModelRequest, route: Route): { path: string; body: Buffer } {
  const { counting, name } = request.protocol;
  if (!counting) throw new TypeError(`${name} has no free endpoint`);
  return { path: counting.upstreamPath(route), body: request.body.with(counting.renamed(request, route)) };
}
