import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { chat } from "./chat.js";
import type { Dialect, Reply, Stream } from "./dialect.js";
import { embeddings } from "./embeddings.js";
import { gemini } from "./gemini.js";
import { messages } from "./messages.js";
import { responses } from "./responses.js";
import type { SimulatedAnswer, SimulatedRequest, SimulatorOptions } from "./types.js";

const DIALECTS = { chat, responses, embeddings, messages, gemini };
const DEFAULT_TEXT = "This reply comes from a simulated provider.";
const DEFAULT_OUTPUT_TOKENS = 8;
const BYTES_PER_TOKEN = 4;

export async function respond(request: SimulatedRequest, response: ServerResponse, options: SimulatorOptions) {
  if (request.protocol === "unknown") {
    return sendError(response, 404, "not_found_error", "The simulated provider has no such route.");
  }
  if (request.model === "") {
    return sendError(response, 400, "invalid_request_error", "The request must be a JSON object that names a model.");
  }
  if (request.protocol === "count") {
    const tokens = await (options.countTokens ?? estimateInput)(request);
    return sendJson(response, 200, tokenCount(request, tokens));
  }
  const dialect = DIALECTS[request.protocol];
  const answer = (await options.answer?.(request)) ?? {};
  const reply = fillIn(answer, request, dialect);
  return request.stream && dialect.stream
    ? sendStream(response, dialect.stream(reply, request), answer.chunkDelayMs)
    : sendJson(response, 200, dialect.body(reply, request));
}

/** One shape that the SDKs of all three providers can read. */
export function sendError(response: ServerResponse, status: number, type: string, message: string): void {
  sendJson(response, status, { type: "error", error: { type, message } });
}

function estimateInput(request: SimulatedRequest): number {
  return Math.ceil(request.raw.length / BYTES_PER_TOKEN);
}

function tokenCount({ path }: SimulatedRequest, tokens: number): object {
  if (path.startsWith("/v1beta/")) return { totalTokens: tokens };
  if (path.startsWith("/v1/responses/")) return { object: "response.input_tokens", input_tokens: tokens };
  return { input_tokens: tokens };
}

function fillIn(answer: SimulatedAnswer, request: SimulatedRequest, dialect: Dialect): Reply {
  const tokens = {
    input: answer.usage?.input ?? estimateInput(request),
    output: answer.usage?.output ?? Math.min(DEFAULT_OUTPUT_TOKENS, request.outputCap ?? DEFAULT_OUTPUT_TOKENS),
    cacheRead: answer.usage?.cacheRead ?? 0,
    cacheWrite: answer.usage?.cacheWrite ?? 0,
  };
  return {
    id: randomBytes(12).toString("hex"),
    createdSeconds: Math.floor(Date.now() / 1000),
    text: answer.text ?? (answer.toolCall ? "" : DEFAULT_TEXT),
    toolCall: answer.toolCall,
    usage: answer.rawUsage === null ? undefined : (answer.rawUsage ?? dialect.usage(tokens)),
  };
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.statusCode = status;
  response.setHeader("content-type", "application/json").end(JSON.stringify(body));
}

async function sendStream(response: ServerResponse, { contentType, frames }: Stream, delayMs = 0): Promise<void> {
  response.writeHead(200, { "content-type": contentType, "cache-control": "no-cache" });
  for (const [index, frame] of frames.entries()) {
    // An unreferenced timer lets the process exit once the provider is closed.
    if (index > 0 && delayMs > 0) await sleep(delayMs, undefined, { ref: false });
    if (response.destroyed) return;
    response.write(frame);
  }
  response.end();
}
