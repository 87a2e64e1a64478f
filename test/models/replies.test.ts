import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { afterEach, describe, expect, it, vi } from "vitest";
import { findEndpoint, freeCall, PROTOCOLS } from "../../src/models/index.js";
import { plan, read, sent, stream, tableFor } from "./fixtures.js";

describe("a chat stream", () => {
  const usage = (completion_tokens) => ({ prompt_tokens: 5, completion_tokens });
  const text = { choices: [{ delta: { content: '"usage":{"prompt_tokens":0}' } }], usage: null };
  const events = [text, { choices: [], usage: usage(100) }, "[DONE]"];

  it("asks for usage, and hides it from a client that did not", () => {
    const planned = plan("chat", { model: "O", stream: true, stream_options: { include_obfuscation: false } });
    expect(sent(planned).stream_options).toEqual({ include_obfuscation: false, include_usage: true });
    expect(stream(planned, events)).toMatchObject({
      fates: ["pass", "hide", "last"],
      complete: true,
      cost: { units: 1000 },
    });
  });

  it("shows usage to a client that asked", () => {
    const planned = plan("chat", {
      model: "O",
      service_tier: "default",
      stream: true,
      stream_options: { include_usage: true },
    });
    expect(planned.quote.basis.wrote).toBeUndefined();
    expect(stream(planned, events).fates).toEqual(["pass", "pass", "last"]);
  });

  it("takes the last running total, and hides no content", () => {
    const totals = [1, 2, 3].map((tokens) => ({ ...text, usage: usage(tokens) }));
    const result = stream(plan("chat", { model: "O", stream: true }), [...totals, "[DONE]"]);
    expect(result).toMatchObject({ fates: ["pass", "pass", "pass", "last"], cost: { units: 30 } });
  });

  it("is unknown if it is cut short or carries an error", () => {
    expect(stream(plan("chat"), events.slice(0, 2)).complete).toBe(false);
    expect(stream(plan("chat"), [text, { error: { message: "boom" } }, "[DONE]"]).complete).toBe(false);
    expect(stream(plan("chat"), [text, "[DONE]"])).toMatchObject({ complete: true, cost: undefined });
  });
});

describe("a Messages stream", () => {
  const start = { type: "message_start", message: { usage: { input_tokens: 100, output_tokens: 1 } } };
  const delta = (output_tokens) => ({ type: "message_delta", usage: { output_tokens } });
  const [stop, error] = [{ type: "message_stop" }, { type: "error", error: { type: "overloaded_error" } }];

  it("takes cumulative counts", () => {
    const result = stream(plan("messages"), [start, { type: "ping" }, delta(10), delta(20), stop]);
    expect(result).toMatchObject({
      fates: ["pass", "pass", "pass", "pass", "last"],
      complete: true,
      cost: { units: 600 },
    });
  });

  it("does not take the opening placeholder for the output", () => {
    expect(stream(plan("messages"), [start, stop])).toMatchObject({ complete: true, cost: undefined });
  });

  it("costs nothing if it is turned away at once, and is unknown if it fails later", () => {
    expect(stream(plan("messages"), [error])).toMatchObject({ complete: true, cost: { units: 0 } });
    expect(stream(plan("messages"), [start, error]).complete).toBe(false);
  });
});

describe("a Responses stream", () => {
  const text = { type: "response.output_text.delta", delta: '{"type":"response.completed"}' };
  const failed = (code) => ({ type: "response.failed", response: { error: { code }, usage: null } });

  it.each(["completed", "incomplete", "failed"])("ends with usage on response.%s", (ending) => {
    const end = { type: `response.${ending}`, response: { usage: { input_tokens: 100, output_tokens: 20 } } };
    expect(stream(plan("responses"), [text, end])).toMatchObject({
      fates: ["pass", "last"],
      complete: true,
      cost: { units: 600 },
    });
  });

  it("costs nothing only if it is turned away before any output", () => {
    expect(stream(plan("responses"), [failed("rate_limit_exceeded")]).cost.units).toBe(0);
    expect(stream(plan("responses"), [text, failed("rate_limit_exceeded")]).cost).toBeUndefined();
    expect(stream(plan("responses"), [failed("server_error")]).cost).toBeUndefined();
    expect(stream(plan("responses"), [text, { type: "error", code: "server_error" }]).complete).toBe(false);
  });

  it("has no cost if a tool ran whose fee the reply does not show", () => {
    const response = { output: [{ type: "image_generation_call" }], usage: { input_tokens: 1, output_tokens: 1 } };
    expect(stream(plan("responses"), [{ type: "response.completed", response }]).cost).toBeUndefined();
  });
});

describe("a Gemini stream", () => {
  const chunk = (candidatesTokenCount, candidate = {}) => ({
    candidates: [candidate],
    usageMetadata: { promptTokenCount: 100, candidatesTokenCount },
  });
  const chunks = [chunk(1), chunk(20, { finishReason: "STOP" })];

  it("is read alike as events and as a JSON array", () => {
    expect(stream(plan("gemini"), chunks)).toMatchObject({
      fates: ["pass", "last"],
      complete: true,
      cost: { units: 600 },
    });
    const meter = plan("gemini").meter();
    meter.body(JSON.stringify(chunks, null, 2));
    expect([meter.complete, meter.cost().units]).toEqual([true, 600]);
  });

  it("takes usage that follows the finish", () => {
    expect(stream(plan("gemini"), [...chunks, chunk(40)]).cost.units).toBe(900);
  });

  it("ends when every candidate has, or the prompt is blocked", () => {
    const two = plan("gemini", { generationConfig: { candidateCount: 2 } });
    expect(stream(two, chunks).complete).toBe(false);
    expect(stream(two, [...chunks, chunk(30, { index: 1, finishReason: "STOP" })]).complete).toBe(true);
    const blocked = { promptFeedback: { blockReason: "SAFETY" }, usageMetadata: { promptTokenCount: 100 } };
    expect(stream(two, [blocked])).toMatchObject({ complete: true, cost: { units: 300 } });
  });
});

describe.each(Object.keys(PROTOCOLS))("a %s reply that is not the protocol's", (protocol) => {
  it.each(["", "<html>", "null", "[]", '{"type":"message_delta","usage":{'])("is unknown: %j", (text) => {
    const meter = plan(protocol).meter();
    expect(meter.event(text)).toBe("pass");
    meter.body(text);
    expect([meter.complete, meter.cost()]).toEqual([false, undefined]);
  });
});

describe("endpoints", () => {
  it("are only the metered and the counting routes", () => {
    expect(findEndpoint("POST", "/v1/messages/count_tokens")).toEqual({ protocol: PROTOCOLS.messages, free: true });
    expect(findEndpoint("POST", "/v1beta/models/m:streamGenerateContent").free).toBe(false);
    expect(findEndpoint("GET", "/v1/responses")).toBeUndefined();
    for (const path of ["/v1/messages/batches", "/v1/responses/compact", "/v1beta/models/m:batchGenerateContent"]) {
      expect(findEndpoint("POST", path)).toBeUndefined();
    }
  });

  it("send an alias upstream under the provider's name", () => {
    expect(sent(plan("chat", { model: "alias" })).model).toBe("upstream-name");
    expect(plan("gemini", { model: "alias" }).path).toBe("/v1beta/models/upstream-name:generateContent");
    const request = read("/v1beta/models/alias:countTokens", { generateContentRequest: { model: "models/alias" } });
    const call = freeCall(request, tableFor("gemini").route("gemini", request.model));
    expect([call.path, sent(call)]).toEqual([
      "/v1beta/models/upstream-name:countTokens",
      { generateContentRequest: { model: "models/upstream-name" } },
    ]);
  });
});

describe("a refusal", () => {
  const refusal = { code: "budget", message: "The budget of fixer is spent." };
  const openai = (fetch) => new OpenAI({ apiKey: "made-up", fetch });
  const clients = {
    chat: (fetch) => openai(fetch).chat.completions.create({ model: "M", messages: [], stream: true }),
    responses: (fetch) => openai(fetch).responses.create({ model: "M", stream: true }),
    messages: (fetch) =>
      new Anthropic({ apiKey: "made-up", fetch }).messages.create({
        model: "M",
        max_tokens: 1,
        messages: [],
        stream: true,
      }),
    gemini: (fetch) => {
      vi.stubGlobal("fetch", fetch);
      const client = new GoogleGenAI({ apiKey: "made-up", httpOptions: { baseUrl: "http://127.0.0.1:1" } });
      return client.models.generateContentStream({ model: "M", contents: "Hello" });
    },
  };
  afterEach(() => vi.unstubAllGlobals());

  it.each(Object.keys(clients))("is thrown readably by the %s SDK, before a stream and within one", async (name) => {
    const protocol = PROTOCOLS[name];
    const consume = async (reply) => {
      for await (const _ of await clients[name](async () => reply));
    };
    const status = protocol.errorStatus(refusal, {});
    await expect(consume(Response.json(protocol.errorBody(refusal), { status }))).rejects.toThrow(refusal.message);
    const headers = { "content-type": "text/event-stream" };
    await expect(consume(new Response(protocol.errorEvent(refusal), { headers }))).rejects.toThrow(refusal.message);
  });

  it.each([
    ["messages", { "user-agent": "Anthropic/JS 1.25.0", "anthropic-dangerous-direct-browser-access": "true" }],
    ["gemini", { "user-agent": "node", "x-goog-api-client": "genai-js/0.24.1" }],
  ])("for an unknown outcome has a status that stops LangChain's %s model", (name, headers) => {
    const status = (sent) => PROTOCOLS[name].errorStatus({ code: "outcome_unknown", message: "" }, sent);
    expect([status(headers), status({ "user-agent": headers["user-agent"] })]).toEqual([400, 502]);
  });

  it("has a status that stops Codex, for Codex alone", () => {
    const status = (code, headers) => PROTOCOLS.responses.errorStatus({ code, message: "" }, headers);
    expect([
      status("budget", { originator: "codex_cli_rs" }),
      status("scope", { "user-agent": "codex_exec/1" }),
    ]).toEqual([400, 400]);
    expect([status("budget", { "user-agent": "OpenAI/JS" }), status("wait_timeout", { originator: "codex" })]).toEqual([
      402, 429,
    ]);
  });
});
