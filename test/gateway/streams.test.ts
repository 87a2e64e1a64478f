import { once } from "node:events";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { createGzip } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { sha256Hex } from "../../src/core/hash.js";
import { close } from "../../src/ledger/rules/close.js";
import { EventSplitter } from "../../src/models/gateway/event-splitter.js";
import { chat, gate, post } from "../support/gateway.js";
import { answering, callReceipts, EVENTS, eventually, fateOf, hello, message, money, SSE, start } from "./fixtures.js";

const stream = { stream: true };
const GZIP = { ...SSE, "content-encoding": "gzip" };
const CHARGED = { spent: 0.001, held: 0 };

/** Collects a reply as it arrives. */
function follow({ body }) {
  const progress = { text: "" };
  progress.ended = (async () => {
    for await (const text of body.pipeThrough(new TextDecoderStream())) progress.text += text;
  })();
  return progress;
}

describe.each([
  ["LF", "\n"],
  ["CRLF", "\r\n"],
])("a stream with %s line ends", (_, lineEnd) => {
  const [first, second, usage, done] = [EVENTS.text("Grüße"), EVENTS.text("東京 🙂"), EVENTS.usage, EVENTS.done].map(
    (event) => event.replaceAll("\n", lineEnd),
  );

  test("splits into the same events wherever it is cut", () => {
    const bytes = Buffer.from(first + second + done);
    for (let cut = 0; cut <= bytes.length; cut++) {
      const splitter = new EventSplitter();
      const events = [bytes.subarray(0, cut), bytes.subarray(cut)].flatMap((piece) => splitter.push(piece));
      expect(events.map((event) => Buffer.from(event, "latin1").toString())).toEqual([first, second, done]);
    }
  });

  test.each(["plain", "gzip"])(
    "sent %s a byte at a time has the same text and charge, unbuffered",
    async (encoding) => {
      const seenFirst = gate();
      const gzip = createGzip();
      const encode = async (text, isLast) => {
        if (encoding === "plain") return Buffer.from(text);
        if (isLast) return Buffer.concat(await gzip.end(text).toArray());
        gzip.write(text);
        await new Promise((resolve) => gzip.flush(resolve));
        return gzip.read(gzip.readableLength);
      };
      const intercept = answering(async (response) => {
        response.writeHead(200, encoding === "plain" ? SSE : GZIP);
        for (const [text, isLast] of [
          [first, false],
          [second + usage + done, true],
        ]) {
          for (const byte of await encode(text, isLast)) await nextTurn(response.write(Buffer.of(byte)));
          await seenFirst.opened;
        }
        response.end();
      });
      const gateway = await start({ intercept });
      const reply = follow(await chat(gateway, stream));
      await eventually(() => expect(reply.text).toBe(first));
      seenFirst.open();
      await reply.ended;
      expect([reply.text, await money(gateway)]).toEqual([first + second + done, CHARGED]);
    },
  );
});

const GEMINI = { contents: [{ parts: [{ text: "Hello" }] }] };
const REPLIES = [
  ["a whole reply", "/v1/messages", message(), "end_turn"],
  ["a chat stream", "/v1/chat/completions", { model: "gpt", messages: hello, ...stream }, "[DONE]"],
  ["a Responses stream", "/v1/responses", { model: "gpt", input: "Hello", ...stream }, "response.completed"],
  ["a Messages stream", "/v1/messages", message(stream), "message_stop"],
  ["a Gemini stream", "/v1beta/models/gemini:streamGenerateContent?alt=sse", GEMINI, "STOP"],
  ["a Gemini array", "/v1beta/models/gemini:streamGenerateContent", GEMINI, /\}\]$/],
];

test.each(REPLIES)("the end of %s waits for the commit, whose receipt has its hash", async (_, path, body, end) => {
  const gateway = await start();
  const [closing, mayCommit] = [gate(), gate()];
  const { ledger } = gateway.project;
  const commit = ledger.commit.bind(ledger);
  vi.spyOn(ledger, "commit").mockImplementation(async (operation, input) => {
    if (operation === close) await Promise.all([closing.open(), mayCommit.opened]);
    return commit(operation, input);
  });
  let reply = { text: "" };
  const answered = post(gateway, path, body).then((response) => {
    reply = follow(response);
    return response.headers;
  });
  await closing.opened;
  // Bytes that had been let through would arrive ahead of this round trip's.
  await fateOf(fetch(`${gateway.url}/healthz`));
  expect(reply.text).not.toMatch(end);
  mayCommit.open();
  const headers = await answered;
  await reply.ended;
  expect(reply.text).toMatch(end);
  const [receipt] = await callReceipts(gateway);
  expect(receipt.content_hash).toBe(sha256Hex(reply.text));
  expect(headers.get("chio-request-id")).toBe(receipt.metadata.receipt_context.request_id);
  expect(headers.get("chio-receipt-id")).toBe(headers.has("content-length") ? receipt.id : null);
});

test.each(["HTTP", "agent.fetch"])("a client that does not read over %s holds the provider back", async (way) => {
  const event = EVENTS.text("x".repeat(65_536));
  const total = 600;
  let written = 0;
  const intercept = answering(async (response) => {
    response.writeHead(200, SSE);
    for (; written < total; written++) if (!response.write(event)) await once(response, "drain");
    response.end(EVENTS.usage + EVENTS.done);
  });
  const gateway = await start({ intercept });
  const send = way === "HTTP" ? fetch : (await gateway.project.agent("fixer")).fetch;
  const body = JSON.stringify({ model: "flat", messages: hello, ...stream });
  const response = await send(`${gateway.url}/v1/chat/completions`, {
    method: "POST",
    headers: { "x-api-key": gateway.key },
    body,
  });
  for (let before = -1; written > before; await sleep(100)) before = written;
  expect(written).toBeLessThan(total);
  expect((await response.arrayBuffer()).byteLength).toBe(total * event.length + EVENTS.done.length);
  expect(await money(gateway)).toEqual(CHARGED);
});
