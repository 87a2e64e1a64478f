import type { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { isObject, memberAt } from "../../core/json.js";
import type { SimulatedProtocol, SimulatedRequest } from "./types.js";

const ROUTES: readonly (readonly [RegExp, SimulatedProtocol])[] = [
  [/^\/v1\/chat\/completions$/, "chat"],
  [/^\/v1\/responses$/, "responses"],
  [/^\/v1\/embeddings$/, "embeddings"],
  [/^\/v1\/messages$/, "messages"],
  [/^\/v1beta\/models\/.+:(generateContent|streamGenerateContent)$/, "gemini"],
  [/^\/v1\/messages\/count_tokens$|^\/v1\/responses\/input_tokens$|^\/v1beta\/models\/.+:countTokens$/, "count"],
];

export async function readRequest(message: IncomingMessage): Promise<SimulatedRequest> {
  const raw = await buffer(message);
  const body = parseBody(raw);
  const path = message.url ?? "/";
  const route = path.replace(/\?.*/, "");
  const protocol = ROUTES.find(([pattern]) => message.method === "POST" && pattern.test(route))?.[1] ?? "unknown";
  return {
    protocol,
    path,
    headers: message.headers,
    raw,
    body,
    model: /\/models\/(.+):/.exec(route)?.[1] ?? (typeof body.model === "string" ? body.model : ""),
    stream: protocol === "gemini" ? route.endsWith(":streamGenerateContent") : body.stream === true,
    outputCap: outputCap(body),
  };
}

function parseBody(raw: Buffer): SimulatedRequest["body"] {
  try {
    const value: unknown = JSON.parse(raw.toString());
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

function outputCap(body: SimulatedRequest["body"]): number | undefined {
  const gemini = body.generationConfig ?? body.generation_config;
  const caps = [
    body.max_completion_tokens,
    body.max_tokens,
    body.max_output_tokens,
    memberAt(gemini, "maxOutputTokens"),
    memberAt(gemini, "max_output_tokens"),
  ];
  return caps.find((cap) => typeof cap === "number");
}
