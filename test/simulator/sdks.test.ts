import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { generateText, streamText, tool } from "ai";
import OpenAI from "openai";
import { afterAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { startSimulatedProvider } from "../../src/models/simulator/index.js";

const text = "Grüße from  the 東京 office.\nBye.";
const toolCall = { name: "weather", arguments: { city: "Oslo" } };
const usage = { input: 100, cacheRead: 20, cacheWrite: 3, output: 7 };
const provider = await startSimulatedProvider({ answer: () => ({ text, toolCall, usage }), countTokens: () => 42 });
afterAll(() => provider.close());

const apiKey = "made-up";
const model = "any-model";
const messages = [{ role: "user", content: "Hello" }];

describe("the OpenAI SDK", () => {
  const openai = new OpenAI({ apiKey, baseURL: `${provider.url}/v1` });
  const stream_options = { include_usage: true };

  test.each([
    ["plain", () => openai.chat.completions.create({ model, messages })],
    ["streamed", () => openai.chat.completions.stream({ model, messages, stream_options }).finalChatCompletion()],
  ])("reads a %s chat completion", async (_, call) => {
    expect(await call()).toMatchObject({
      choices: [{ message: { content: text, tool_calls: [{ function: { arguments: '{"city":"Oslo"}' } }] } }],
      usage: { prompt_tokens: 123, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 20 } },
    });
  });

  test("gets no usage in a chat stream unless it asks", async () => {
    const completion = await openai.chat.completions.stream({ model, messages }).finalChatCompletion();
    expect(completion.usage).toBeUndefined();
  });

  test.each([
    ["plain", () => openai.responses.create({ model, input: "Hello" })],
    ["streamed", () => openai.responses.stream({ model, input: "Hello" }).finalResponse()],
  ])("reads a %s response", async (_, call) => {
    expect(await call()).toMatchObject({
      output: [{ content: [{ text }] }, { name: "weather", arguments: '{"city":"Oslo"}' }],
      usage: { input_tokens: 123, output_tokens: 7, input_tokens_details: { cached_tokens: 20 } },
    });
  });

  test("reads the same embeddings in both encodings", async () => {
    const packed = await openai.embeddings.create({ model, input: ["a", "b"] });
    const floats = await openai.embeddings.create({ model, input: ["a", "b"], encoding_format: "float" });
    expect(packed).toEqual(floats);
    expect(packed).toMatchObject({ data: [{ index: 0 }, { index: 1 }], usage: { prompt_tokens: 123 } });
  });

  test("counts tokens", async () => {
    expect(await openai.responses.inputTokens.count({ model, input: "Hello" })).toMatchObject({ input_tokens: 42 });
  });
});

describe("the Anthropic SDK", () => {
  const anthropic = new Anthropic({ apiKey, baseURL: provider.url });
  const request = { model, messages, max_tokens: 50 };

  test.each([
    ["plain", () => anthropic.messages.create(request)],
    ["streamed", () => anthropic.beta.messages.stream(request).finalMessage()],
  ])("reads a %s message", async (_, call) => {
    expect(await call()).toMatchObject({
      content: [{ text }, { name: "weather", input: { city: "Oslo" } }],
      stop_reason: "tool_use",
      usage: { input_tokens: 100, cache_read_input_tokens: 20, cache_creation_input_tokens: 3, output_tokens: 7 },
    });
  });

  test("counts tokens", async () => {
    expect(await anthropic.messages.countTokens({ model, messages })).toEqual({ input_tokens: 42 });
  });
});

describe("the Google SDK", () => {
  const { models } = new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: provider.url } });
  const request = { model, contents: "Hello" };

  test.each([
    ["plain", async () => [await models.generateContent(request)]],
    ["streamed", () => models.generateContentStream(request)],
  ])("reads %s content", async (_, call) => {
    const chunks = [];
    for await (const chunk of await call()) chunks.push(chunk);
    const parts = chunks.flatMap((chunk) => chunk.candidates[0].content.parts);
    expect(parts.map((part) => part.text).join("")).toBe(text);
    expect(chunks.at(-1)).toMatchObject({
      functionCalls: [{ name: "weather", args: { city: "Oslo" } }],
      usageMetadata: { promptTokenCount: 123, cachedContentTokenCount: 20, candidatesTokenCount: 7 },
    });
  });

  test("counts tokens", async () => {
    expect(await models.countTokens(request)).toMatchObject({ totalTokens: 42 });
  });
});

describe.each([
  ["chat", createOpenAI({ apiKey, baseURL: `${provider.url}/v1` }).chat(model)],
  ["responses", createOpenAI({ apiKey, baseURL: `${provider.url}/v1` }).responses(model)],
  ["messages", createAnthropic({ apiKey, baseURL: `${provider.url}/v1` })(model)],
  ["gemini", createGoogleGenerativeAI({ apiKey, baseURL: `${provider.url}/v1beta` })(model)],
])("the Vercel AI SDK over %s", (_, languageModel) => {
  const tools = { weather: tool({ inputSchema: z.object({ city: z.string() }) }) };

  test.each([
    ["plain", generateText],
    ["streamed", streamText],
  ])("reads a %s reply", async (_, call) => {
    const result = await call({ model: languageModel, prompt: "Hello", maxOutputTokens: 50, tools });
    expect(await result.text).toBe(text);
    expect(await result.finishReason).toBe("tool-calls");
    expect(await result.toolCalls).toMatchObject([{ toolName: "weather", input: { city: "Oslo" } }]);
    expect(await result.usage).toMatchObject({ inputTokens: 123, cachedInputTokens: 20, outputTokens: 7 });
  });
});
