import { JsonDocument } from "../../src/core/json-document.js";
import { findEndpoint, HistorySizes, ModelTable, planCall, readRequest } from "../../src/models/index.js";

export const providers = {
  openai: { api: "openai" },
  anthropic: { api: "anthropic" },
  gemini: { api: "gemini" },
} as const;

export const housePrice = {
  input: 3,
  output: 15,
  cache_read: 0.3,
  cache_write: 3.75,
  cache_write_1h: 6,
  audio_input: 40,
  audio_output: 80,
  web_search: 0.01,
  long_context: { above: 200_000, input: 6, output: 22.5 },
  tiers: { priority: 2, flex: 0.5 },
};

export const PATHS = {
  chat: "/v1/chat/completions",
  responses: "/v1/responses",
  embeddings: "/v1/embeddings",
  messages: "/v1/messages",
};

export function tableFor(provider) {
  return new ModelTable(providers, {
    M: { provider, context_window: 1_000_000, max_output_tokens: 64_000, price: housePrice },
    O: { provider, max_output_tokens: 128_000, price: { input: 0, output: 10 } },
    bare: { provider, price: { input: 3, output: 15 } },
    free: { provider, price: { input: 0, output: 0 } },
    alias: { provider, model: "upstream-name", max_output_tokens: 1000, price: { input: 1, output: 2 } },
  });
}

const tables = Object.fromEntries(Object.keys(providers).map((api) => [api, tableFor(api)]));
const hello = [{ role: "user", content: "Hello" }];
const DEFAULTS = {
  chat: { messages: hello },
  responses: { input: "Hello" },
  embeddings: { input: "Hello" },
  messages: { messages: hello },
  gemini: { contents: [{ role: "user", parts: [{ text: "Hello" }] }] },
};

export function read(path, body, { query = "", headers = {} } = {}) {
  const bytes = Buffer.from(typeof body === "string" ? body : JSON.stringify(body));
  return readRequest(findEndpoint("POST", path).protocol, { path, query, headers, body: new JsonDocument(bytes) });
}

/** Plans a small request of this protocol to model M, with these members added or replaced. */
export function plan(protocol, { model = "M", ...members } = {}, options = {}) {
  const path = PATHS[protocol] ?? `/v1beta/models/${model}:generateContent`;
  const request = read(path, { ...(protocol !== "gemini" && { model }), ...DEFAULTS[protocol], ...members }, options);
  const { api } = request.protocol;
  const route = (options.table ?? tables[api]).route(api, request.model);
  return planCall(request, route, options.history ?? new HistorySizes());
}

export const sent = (planned) => JSON.parse(planned.body.toString());
export const said = (content) => [{ role: "user", content }];
export const usd = (dollars) => Math.round(dollars * 1e6);

export function costOfBody(planned, reply) {
  const meter = planned.meter();
  meter.body(JSON.stringify(reply));
  return meter.cost();
}

export function stream(planned, events) {
  const meter = planned.meter();
  const fates = events.map((event) => meter.event(typeof event === "string" ? event : JSON.stringify(event)));
  return { fates, complete: meter.complete, cost: meter.cost() };
}

export function refusalOf(attempt) {
  try {
    attempt();
  } catch (error) {
    if (error.name === "Refusal") return error.data;
    throw error;
  }
  throw new Error("nothing was refused");
}
