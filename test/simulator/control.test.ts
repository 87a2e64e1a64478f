import { expect, onTestFinished, test } from "vitest";
import { startSimulatedProvider } from "../../src/models/simulator/index.js";

async function start(options = {}) {
  const provider = await startSimulatedProvider(options);
  onTestFinished(() => provider.close());
  const post = (path, body = {}) =>
    fetch(provider.url + path, { method: "POST", body: JSON.stringify({ model: "m", ...body }) });
  return { ...provider, post, json: async (path, body) => (await post(path, body)).json() };
}

test("by default it says what it is, stays within the cap and keeps nothing", async () => {
  const provider = await start();
  const reply = await provider.json("/v1/messages", { max_tokens: 2 });
  expect(reply.content[0].text).toContain("simulated provider");
  expect(reply.usage).toMatchObject({ input_tokens: '{"model":"m","max_tokens":2}'.length / 4, output_tokens: 2 });
  expect(provider.requests).toEqual([]);
});

test("it records model calls and stray requests apart from token counts", async () => {
  const provider = await start({ keepRequests: true });
  await provider.json("/v1beta/models/g:streamGenerateContent", { generationConfig: { maxOutputTokens: 5 } });
  await provider.json("/v1/messages/count_tokens?beta=true");
  expect((await provider.post("/v1/batches")).status).toBe(404);
  expect(provider.requests).toMatchObject([
    { protocol: "gemini", model: "g", stream: true, outputCap: 5 },
    { protocol: "unknown", path: "/v1/batches" },
  ]);
  expect(provider.countRequests).toMatchObject([{ path: "/v1/messages/count_tokens?beta=true" }]);
});

test("raw usage is reported verbatim, and null reports none", async () => {
  const provider = await start({ answer: ({ body }) => ({ rawUsage: body.report }) });
  expect((await provider.json("/v1/responses", { report: { odd: -1 } })).usage).toEqual({ odd: -1 });
  expect(await provider.json("/v1/responses", { report: null })).not.toHaveProperty("usage");
});

test("a Gemini stream without alt=sse is a JSON array that ends with the usage", async () => {
  const provider = await start({ answer: () => ({ text: "one two" }) });
  const chunks = await provider.json("/v1beta/models/g:streamGenerateContent");
  expect(chunks.map((chunk) => "usageMetadata" in chunk)).toEqual([false, true]);
});

test("a slow stream sends its first event at once, and closing cuts it", async () => {
  const provider = await start({ answer: () => ({ chunkDelayMs: 60_000 }) });
  const reader = (await provider.post("/v1/messages", { stream: true })).body.getReader();
  expect(Buffer.from((await reader.read()).value).toString()).toMatch(/^event: message_start\n.*\n\n$/);
  await provider.close();
  await expect(reader.read()).rejects.toThrow();
});

test("an interceptor takes over only when it returns true", async () => {
  const provider = await start({
    intercept({ body }, response) {
      if (body.overloaded) response.writeHead(529).end();
      return body.overloaded;
    },
  });
  expect((await provider.post("/v1/messages", { overloaded: true })).status).toBe(529);
  expect((await provider.post("/v1/messages")).status).toBe(200);
});

test("a request without a model and an answer that throws become errors", async () => {
  const provider = await start({ answer: () => Promise.reject(new Error("no answer")) });
  expect((await provider.post("/v1/messages", { model: null })).status).toBe(400);
  expect((await provider.json("/v1/messages")).error.message).toContain("no answer");
});
