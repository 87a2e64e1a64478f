import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { generateText, streamText, tool } from "ai";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { isAuthoritativeSpendReceipt } from "../../src/receipts/index.js";
import { gate } from "../support/gateway.js";
import {
  answering,
  callReceipts,
  eventually,
  message,
  hello as messages,
  money,
  SSE,
  settlesAt,
  start,
  verdicts,
} from "./fixtures.js";

const text = "Grüße aus 東京";
const toolCall = { name: "weather", arguments: { city: "Oslo" } };
/** USD 0.0045 at the house price. */
const answer = () => ({ text, toolCall, usage: { input: 1000, output: 100 } });
const schema = { type: "object", properties: { city: { type: "string" } } };

const openai = ({ url, ...rest }) => new OpenAI({ baseURL: `${url}/v1`, ...rest });
const anthropic = ({ url, ...rest }) => new Anthropic({ baseURL: url, authToken: null, ...rest });
const google = ({ url, apiKey, fetch }) =>
  new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url, fetch, retryOptions: { attempts: 3 } } });

/** Each makes one call that offers a tool, and gives the reply's text and the tool's arguments. */
const CLIENTS = {
  async "OpenAI chat"(access, stream, signal) {
    const { completions } = openai(access).chat;
    const tools = [{ type: "function", function: { name: "weather", parameters: schema } }];
    const body = { model: "gpt", messages, tools };
    const reply = await (stream
      ? completions.stream(body, { signal }).finalChatCompletion()
      : completions.create(body, { signal }));
    const { content, tool_calls } = reply.choices[0].message;
    return [content, JSON.parse(tool_calls[0].function.arguments)];
  },
  async "OpenAI Responses"(access, stream, signal) {
    const { responses } = openai(access);
    const body = { model: "gpt", input: "Hello", tools: [{ type: "function", name: "weather", parameters: schema }] };
    const { output } = await (stream
      ? responses.stream(body, { signal }).finalResponse()
      : responses.create(body, { signal }));
    return [output[0].content[0].text, JSON.parse(output[1].arguments)];
  },
  async Anthropic(access, stream, signal) {
    const api = anthropic(access).messages;
    const body = message({ tools: [{ name: "weather", input_schema: schema }] });
    const { content } = await (stream ? api.stream(body, { signal }).finalMessage() : api.create(body, { signal }));
    return [content[0].text, content[1].input];
  },
  async Google(access, stream, abortSignal) {
    const { models } = google(access);
    const tools = [{ functionDeclarations: [{ name: "weather", parametersJsonSchema: schema }] }];
    const body = { model: "gemini", contents: "Hello", config: { tools, abortSignal } };
    const parts = [];
    for await (const chunk of stream
      ? await models.generateContentStream(body)
      : [await models.generateContent(body)]) {
      parts.push(...(chunk.candidates?.[0].content.parts ?? []));
    }
    return [parts.map((part) => part.text ?? "").join(""), parts.at(-1)?.functionCall?.args];
  },
  "AI SDK, OpenAI": aiSdk(createOpenAI, "/v1", "gpt"),
  "AI SDK, Anthropic": aiSdk(createAnthropic, "/v1", "claude"),
  "AI SDK, Google": aiSdk(createGoogleGenerativeAI, "/v1beta", "gemini"),
};

function aiSdk(create, base, name) {
  return async ({ url, ...rest }, stream, abortSignal) => {
    const tools = { weather: tool({ inputSchema: z.object({ city: z.string() }) }) };
    const call = {
      model: create({ baseURL: url + base, ...rest })(name),
      prompt: "Hello",
      maxOutputTokens: 1000,
      tools,
      abortSignal,
    };
    const result = stream ? streamText({ ...call, onError() {} }) : await generateText(call);
    for await (const part of stream ? result.fullStream : []) {
      if (part.type === "error") throw part.error instanceof Error ? part.error : new Error(JSON.stringify(part.error));
    }
    return [await result.text, (await result.toolCalls)[0]?.input];
  };
}

const WAYS_IN = {
  "over HTTP": ({ url, key }) => ({ url, apiKey: key }),
  "through agent.fetch": async ({ project }) => ({
    url: "http://unused.invalid",
    apiKey: "unused",
    fetch: (await project.agent("fixer")).fetch,
  }),
};

describe.each(Object.entries(WAYS_IN))("%s", (_way, accessTo) => {
  describe.each(Object.entries(CLIENTS))("%s", (_client, call) => {
    test("gets text and a tool call, plain and streamed, each with a receipt that proves the spend", async () => {
      const gateway = await start({ answer });
      const access = await accessTo(gateway);
      for (const stream of [false, true]) expect(await call(access, stream)).toEqual([text, toolCall.arguments]);
      expect(await money(gateway)).toEqual({ spent: 0.009, held: 0 });
      const checks = (await callReceipts(gateway)).map((receipt) =>
        isAuthoritativeSpendReceipt(receipt, [gateway.project.publicKey], receipt.metadata.execution_nonce),
      );
      expect(checks).toEqual([true, true]);
    });

    test("shows a budget refusal, and does not retry it", async () => {
      const gateway = await start({ fixer: { budget: "USD 0.001" } });
      const access = await accessTo(gateway);
      for (const stream of [false, true])
        await expect(call(access, stream)).rejects.toThrow("The budget of fixer cannot cover");
      expect(await verdicts(gateway)).toEqual(["deny", "deny"]);
      expect(gateway.provider.requests).toEqual([]);
    });

    test("is charged the real cost of a call that it aborts", async () => {
      const [abort, reply] = [new AbortController(), gate()];
      const gateway = await start({ answer: () => reply.opened.then(answer) });
      const aborted = expect(call(await accessTo(gateway), true, abort.signal)).rejects.toThrow(/abort/i);
      await eventually(() => expect(gateway.provider.requests).toHaveLength(1));
      abort.abort();
      await aborted;
      reply.open();
      await settlesAt(gateway, { spent: 0.0045, held: 0 });
    });

    test("never takes a stream that stopped early for a finished one", async () => {
      const gateway = await start({
        intercept: answering((response) => response.writeHead(200, SSE).end('data: {"half')),
      });
      await expect(call(await accessTo(gateway), true)).rejects.toThrow("gave no full answer");
      expect(await verdicts(gateway)).toEqual(["incomplete"]);
    });

    test("shows that the provider refused the gateway's key, and does not retry", async () => {
      const error = { code: 401, type: "authentication_error", status: "UNAUTHENTICATED", message: "Bad key." };
      const [headers, body] = [{ "content-type": "application/json" }, JSON.stringify({ type: "error", error })];
      const gateway = await start({ intercept: answering((response) => response.writeHead(401, headers).end(body)) });
      await expect(call(await accessTo(gateway), true)).rejects.toThrow("refused the gateway's own key");
      expect(gateway.provider.requests).toHaveLength(1);
    });

    test.each([
      ["a cut connection", (response) => response.destroy(), "gave no full answer"],
      ["a proxy's 504", (response) => response.writeHead(504).end("timed out"), "504"],
    ])("does not retry %s, which would keep a hold for each try", async (_name, reply, message) => {
      const gateway = await start({ intercept: answering(reply) });
      await expect(call(await accessTo(gateway), false)).rejects.toThrow(message);
      expect(await verdicts(gateway)).toEqual(["incomplete"]);
    });
  });

  test("embeddings are charged for their input", async () => {
    const gateway = await start({ answer });
    const { data } = await openai(await accessTo(gateway)).embeddings.create({ model: "gpt", input: ["a", "b"] });
    expect(data).toHaveLength(2);
    expect(await money(gateway)).toEqual({ spent: 0.003, held: 0 });
  });

  test("counting tokens and listing the models in scope need no money", async () => {
    const fixer = { budget: "USD 0", allow: ["/models/gpt", "/models/claude", "/models/gemini"] };
    const gateway = await start({ fixer, countTokens: () => 42 });
    const access = await accessTo(gateway);
    const [gpt, claude, gemini] = [openai(access), anthropic(access), google(access)];
    expect((await gpt.responses.inputTokens.count({ model: "gpt", input: "Hello" })).input_tokens).toBe(42);
    expect((await claude.messages.countTokens({ model: "claude", messages })).input_tokens).toBe(42);
    expect((await gemini.models.countTokens({ model: "gemini", contents: "Hello" })).totalTokens).toBe(42);
    expect((await gpt.models.list()).data.map(({ id }) => id).sort()).toEqual(["claude", "gemini", "gpt"]);
    expect((await claude.models.list()).data.map(({ id }) => id)).toEqual(["claude"]);
    expect((await gemini.models.list()).page.map(({ name }) => name)).toEqual(["models/gemini"]);
    expect(await verdicts(gateway)).toEqual([]);
  });
});
