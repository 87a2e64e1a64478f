import { once } from "node:events";
import { request } from "node:http";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { chat, gate } from "../support/gateway.js";
import {
  answering,
  callReceipts,
  EVENTS,
  eventually,
  fateOf,
  hello,
  message,
  money,
  SSE,
  settlesAt,
  silentPort,
  start,
  verdicts,
} from "./fixtures.js";

const stream = { stream: true };
const GZIP = { ...SSE, "content-encoding": "gzip" };
const CHARGED = { spent: 0.001, held: 0 };
const UNKNOWN = { spent: 0, held: 0.1 };

const GEMINI = { contents: [{ parts: [{ text: "Hello" }] }] };

describe("a client that hangs up", () => {
  test("before its request is whole leaves no trace", async () => {
    const gateway = await start();
    const [url, body] = [`${gateway.url}/v1/messages`, JSON.stringify(message())];
    const headers = { "x-api-key": gateway.key, "content-length": body.length + 1, expect: "100-continue" };
    const upload = request(url, { method: "POST", headers });
    await once(upload, "continue");
    upload.write(body, () => upload.destroy());
    await once(upload, "error");
    const { fetch } = await gateway.project.agent("fixer");
    await expect(fetch(url, { method: "POST", body, signal: AbortSignal.abort() })).rejects.toThrow("aborted");
    expect(await fateOf(chat(gateway))).toBe("200");
    expect([gateway.provider.requests.length, await verdicts(gateway)]).toEqual([1, ["allow"]]);
  });

  test("while it waits is cancelled, with nothing sent", async () => {
    const [reply, abort] = [gate(), new AbortController()];
    const gateway = await start({ fixer: { budget: "USD 0.15" }, answer: () => reply.opened });
    const submit = vi.spyOn(gateway.project.ledger, "submit");
    const first = fateOf(chat(gateway));
    await eventually(() => expect(gateway.provider.requests).toHaveLength(1));
    const second = expect(chat(gateway, {}, { signal: abort.signal })).rejects.toThrow("aborted");
    await eventually(() =>
      expect(submit.mock.calls.filter(([{ name }]) => name === "authorize").length).toBeGreaterThan(1),
    );
    abort.abort();
    await eventually(async () => expect(await verdicts(gateway)).toEqual(["cancelled"]));
    reply.open();
    await Promise.all([first, second]);
    expect(gateway.provider.requests).toHaveLength(1);
  });

  test("before the provider is connected gets its hold back", async () => {
    const [silent, abort] = [await silentPort(), new AbortController()];
    const providers = {
      openai: { api: "openai", url: `https://127.0.0.1:${silent.port}/v1` },
      anthropic: { api: "anthropic", url: "http://127.0.0.1" },
      gemini: { api: "gemini", url: "http://127.0.0.1" },
    };
    const gateway = await start({ config: { providers } });
    const aborted = expect(chat(gateway, {}, { signal: abort.signal })).rejects.toThrow("aborted");
    await eventually(() => expect(silent.sockets).toHaveLength(1));
    abort.abort();
    await Promise.all([aborted, settlesAt(gateway, { spent: 0, held: 0 })]);
    expect((await callReceipts(gateway))[0].decision).toMatchObject({
      verdict: "cancelled",
      reason: expect.stringContaining("the caller left"),
    });
  });

  test.each(["HTTP", "agent.fetch"])("in mid-stream over %s is charged the real cost", async (way) => {
    const left = gate();
    const intercept = answering(async (response) => {
      response.writeHead(200, SSE).write(EVENTS.text("Hi"));
      await left.opened;
      response.end(EVENTS.text("x".repeat(1_000_000)) + EVENTS.usage + EVENTS.done);
    });
    const gateway = await start({ intercept });
    const send = way === "HTTP" ? fetch : (await gateway.project.agent("fixer")).fetch;
    const body = JSON.stringify({ model: "flat", messages: hello, ...stream });
    const response = await send(`${gateway.url}/v1/chat/completions`, {
      method: "POST",
      headers: { "x-api-key": gateway.key },
      body,
    });
    const reader = response.body.getReader();
    await reader.read();
    await reader.cancel();
    left.open();
    await settlesAt(gateway, CHARGED);
  });
});

describe("what a provider's failure costs", () => {
  const cutAfter = (headers, bytes) => (response) =>
    response.writeHead(200, headers).write(bytes, () => response.destroy());
  const status = (code, body, headers) => (response) => response.writeHead(code, headers).end(body);
  const whole = EVENTS.usage + EVENTS.done;
  const FREE = { spent: 0, held: 0 };

  test.each([
    ["its own 400", status(400, '{"error":{}}'), "400", FREE],
    ["its own 529", status(529, '{"error":{}}'), "529", FREE],
    ["a proxy's 503", status(503, "upstream reset"), "503", UNKNOWN],
    ["a proxy's 504", status(504, '{"error":{}}'), "504", UNKNOWN],
    ["a result left elsewhere", status(303, "", { location: "/result" }), "303", UNKNOWN],
    ["a connection cut before any reply", (response) => response.destroy(), "502 outcome_unknown", UNKNOWN],
    [
      "half a JSON reply",
      cutAfter({ "content-type": "application/json" }, '{"usage":'),
      "502 outcome_unknown",
      UNKNOWN,
    ],
    ["an unknown encoding", status(200, whole, { ...SSE, "content-encoding": "lzma" }), "502 outcome_unknown", UNKNOWN],
    ["bad gzip", status(200, whole, GZIP), "200", UNKNOWN],
    ["a stream cut before its end", cutAfter(SSE, EVENTS.usage), "200", UNKNOWN],
    ["a stream cut after its end", cutAfter(SSE, whole), "200", CHARGED],
    [
      "a gzip stream cut after its end",
      cutAfter(GZIP, gzipSync(EVENTS.text("x".repeat(500_000)) + whole)),
      "200",
      CHARGED,
    ],
    ["a stream left open after its end", (response) => response.writeHead(200, SSE).write(whole), "200", CHARGED],
    ["a stream with no final blank line", status(200, whole.trimEnd(), SSE), "200", CHARGED],
    [
      "a header that is not ASCII",
      status(200, whole, { ...SSE, "x-note": Buffer.from("東京").toString("latin1") }),
      "200",
      CHARGED,
    ],
  ])("%s", async (_, reply, fate, expected) => {
    const gateway = await start({ intercept: answering(reply) });
    expect([await fateOf(chat(gateway, stream)), await money(gateway)]).toEqual([fate, expected]);
    expect(gateway.provider.requests).toHaveLength(1);
  });

  test("a redirect is followed by neither the gateway nor the client", async () => {
    const gateway = await start({
      intercept: answering((response) =>
        status(307, "", { location: `${gateway.provider.url}/v1/elsewhere` })(response),
      ),
    });
    expect([await fateOf(chat(gateway)), await money(gateway)]).toEqual(["307", FREE]);
    expect(gateway.provider.requests).toHaveLength(1);
  });

  test("a Gemini array that breaks off is a network error through agent.fetch, and no abort", async () => {
    const gateway = await start({ intercept: answering(cutAfter({ "content-type": "application/json" }, "[{}")) });
    const { fetch } = await gateway.project.agent("fixer");
    const reply = fetch(`${gateway.url}/v1beta/models/gemini:streamGenerateContent`, {
      method: "POST",
      body: JSON.stringify(GEMINI),
    });
    await expect(fateOf(reply)).rejects.toThrow(TypeError);
    expect(await verdicts(gateway)).toEqual(["incomplete"]);
  });
});
