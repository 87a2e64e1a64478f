import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sha256Hex } from "../../src/core/hash.js";
import {
  MAX_JSON_DEPTH,
  MAX_JSON_VALUES,
  MAX_NAME_LENGTH,
  MAX_REQUEST_BYTES,
  MAX_REQUEST_ID_LENGTH,
} from "../../src/core/limits.js";
import { REFUSALS } from "../../src/core/refusal.js";
import { writeConfig } from "../support/folders.js";
import { chat, gate, PROVIDER_KEY, post } from "../support/gateway.js";
import {
  answering,
  callReceipts,
  EVENTS,
  eventually,
  fateOf,
  message,
  money,
  SSE,
  start,
  tally,
  times,
  verdicts,
} from "./fixtures.js";

describe("pass-through", () => {
  test.each([100, 100_000])("Claude Code's headers, query, pings and body of %i bytes are unchanged", async (size) => {
    const gateway = await start();
    const body = `{ "model":"claude", "new_field":1.0,"max_tokens":99,"stream":true,\n"messages":[{"role":"user","content":"\\u00e9${"x".repeat(size)}"}]}`;
    const headers = {
      "anthropic-version": "2023-06-01",
      "anthropic-beta": "one,two",
      "x-claude-code-session-id": "abc",
      "x-app": "cli",
    };
    expect(await (await post(gateway, "/v1/messages?beta=true", body, { headers })).text()).toContain("event: ping\n");
    const [sent] = gateway.provider.requests;
    expect([sent.path, sent.raw.toString()]).toEqual(["/v1/messages?beta=true", body]);
    expect(sent.headers).toMatchObject({
      ...headers,
      "x-api-key": PROVIDER_KEY,
      "content-length": String(body.length),
    });
    expect((await callReceipts(gateway))[0].metadata.receipt_context.session_id).toBe("abc");
  });

  test("Codex's turn state goes both ways, and its refusal is a 400, on which it stops", async () => {
    const gateway = await start({
      fixer: { budget: "USD 0.10" },
      intercept: (_, response) => void response.setHeader("x-codex-turn-state", "second"),
    });
    const headers = { originator: "codex_cli_rs", "x-codex-turn-state": "first", "openai-beta": "responses=v1" };
    const call = (fields) =>
      post(gateway, "/v1/responses", { model: "gpt", input: "Hello", stream: true, ...fields }, { headers });
    const response = await call({ max_output_tokens: 100 });
    expect(await response.text()).toContain("event: response.completed");
    expect(response.headers.get("x-codex-turn-state")).toBe("second");
    expect(gateway.provider.requests[0].headers).toMatchObject(headers);
    expect(await fateOf(call())).toBe("400 budget");
  });

  test("a provider's error keeps its body and its advice on retrying", async () => {
    const body = '{"type":"error", "error":{"type":"rate_limit_error"}}';
    const headers = { "retry-after": "7", "x-should-retry": "true", "request-id": "req_1" };
    const gateway = await start({ intercept: answering((response) => response.writeHead(429, headers).end(body)) });
    const response = await post(gateway, "/v1/messages", message());
    expect([response.status, await response.text()]).toEqual([429, body]);
    expect(Object.fromEntries(response.headers)).toMatchObject(headers);
  });
});

describe("secrets", () => {
  const PROXY_TOKEN = "made-up-proxy-token/0123456789";
  async function startWithOperatorHeaders(options) {
    const gateway = await start(options);
    gateway.settings.providers.openai.headers = {
      "OpenAI-Project": "operators",
      "x-proxy-auth": `Bearer ${PROXY_TOKEN}`,
    };
    writeConfig(gateway.settings, gateway.folder);
    await gateway.project.apply();
    return gateway;
  }

  test("neither the agent's key nor its choice of payer reaches the provider", async () => {
    const gateway = await startWithOperatorHeaders();
    const { key } = gateway;
    const headers = { "x-api-key": key, "x-goog-api-key": key, "api-key": key, cookie: key };
    for (const name of ["openai-project", "openai-organization", "anthropic-workspace-id", "x-goog-user-project"])
      headers[name] = "theirs";
    await fateOf(
      post(gateway, `/v1/responses?key=${key}&a=1&k%65y=${key}`, { model: "gpt", input: "Hi" }, { headers }),
    );
    const [sent] = gateway.provider.requests;
    expect(sent).toMatchObject({
      path: "/v1/responses?a=1",
      headers: { "openai-project": "operators", authorization: `Bearer ${PROVIDER_KEY}` },
    });
    expect(JSON.stringify(sent.headers)).not.toMatch(/chio_|theirs/);
  });

  test.each([401, 200])("credentials echoed in a %i are in no reply", async (status) => {
    const intercept = answering((response, { headers }) => {
      const echo = `${headers.authorization} ${headers["x-proxy-auth"]} ${encodeURIComponent(PROXY_TOKEN)}`;
      response.writeHead(status, { ...SSE, "x-echo": echo }).end(EVENTS.text(echo) + EVENTS.done);
    });
    const response = await chat(await startWithOperatorHeaders({ intercept }), { stream: true });
    const scrubbed = "Bearer [redacted] Bearer [redacted] [redacted]";
    expect([response.status, response.headers.get("x-echo")]).toEqual([status, scrubbed]);
    expect(await response.text()).toBe(EVENTS.text(scrubbed) + EVENTS.done);
  });

  const MASKED = `${PROVIDER_KEY.slice(0, 8)}****${PROVIDER_KEY.slice(-4)}`;

  test("a key that an error quotes with its middle left out is in no reply", async () => {
    const echo = `${MASKED}, ****${PROVIDER_KEY.slice(-4)} or ${PROVIDER_KEY.slice(0, 7)}... Wait... **bold**`;
    const intercept = answering((response) => response.writeHead(429, { "x-echo": echo }).end(echo));
    const response = await chat(await start({ intercept }));
    const scrubbed = "[redacted], [redacted] or [redacted] Wait... **bold**";
    expect([response.status, response.headers.get("x-echo"), await response.text()]).toEqual([429, scrubbed, scrubbed]);
  });

  const CAUSE =
    "chio: the provider anthropic refused the gateway's own key, and not yours. " +
    "An operator must replace providers.anthropic.key in chio.yaml. The provider says: ";

  test.each([
    [401, { message: `Bad key ${MASKED}.`, code: "bad" }, { message: `${CAUSE}Bad key [redacted].`, code: "bad" }],
    [400, { message: "No.", reason: "API_KEY_INVALID" }, { message: `${CAUSE}No.`, reason: "API_KEY_INVALID" }],
    [400, `Incorrect API key provided: ${MASKED}.`, `${CAUSE}Incorrect API key provided: [redacted].`],
    [403, { message: `${MASKED} lacks this model` }, { message: "[redacted] lacks this model" }],
  ])("a provider's %i keeps its shape, and says if it is about the gateway's key", async (status, error, relayed) => {
    const headers = { "x-error-json": btoa(MASKED) };
    const intercept = answering((response) => response.writeHead(status, headers).end(JSON.stringify({ error })));
    const gateway = await start({ intercept });
    const log = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    onTestFinished(() => log.mockRestore());

    const response = await post(gateway, "/v1/messages", message());
    const text = await response.text();
    expect([response.status, response.headers.get("x-error-json")]).toEqual([status, null]);
    expect(JSON.parse(text)).toEqual({ error: relayed });
    expect(await gateway.project.history.receipt(response.headers.get("chio-receipt-id"))).toMatchObject({
      content_hash: sha256Hex(text),
      metadata: { financial: { cost_charged: 0, cost_breakdown: { provider_status: status } } },
    });
    expect(await (await post(gateway, "/v1/messages/count_tokens", message())).text()).toBe(text);
    expect(log.mock.calls.some(([line]) => /"level":"warn".*"agent":"fixer"/.test(line))).toBe(status === 401);
  });

  test("no key, prompt or answer is in any file, error or receipt", async () => {
    const secret = "private-words";
    const intercept = ({ body }, response) => {
      if (body.user === "cut") response.destroy();
      if (body.user === "echo") response.writeHead(401).end(`{"error":"${PROVIDER_KEY}"}`);
      return body.user !== undefined;
    };
    const gateway = await start({ intercept, answer: () => ({ text: secret }) });
    const messages = [{ role: "user", content: secret }];
    expect(await (await chat(gateway, { messages })).text()).toContain(secret);
    const failures = await Promise.all([
      ...[{ user: "cut" }, { user: "echo" }, { model: "unheard-of" }, { n: 1000 }, { max_tokens: secret }].map(
        (fields) => chat(gateway, { messages, ...fields }),
      ),
      post(gateway, "/v1/messages", `{"messages": ${secret}`),
      post(gateway, `/v1/files?key=${gateway.key}`, { messages }),
      chat({ ...gateway, key: PROVIDER_KEY }, { messages }),
    ]);
    expect(failures.map(({ status }) => status)).toEqual([502, 401, 400, 402, 400, 400, 404, 401]);
    const files = readdirSync(gateway.folder, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    expect(files.map(({ name }) => name)).toContain("ledger.db");
    const texts = [
      ...(await Promise.all(failures.map((response) => response.text()))),
      JSON.stringify(await gateway.project.history.receipts()),
      ...files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")),
    ];
    expect([secret, PROVIDER_KEY, gateway.key].filter((it) => texts.some((text) => text.includes(it)))).toEqual([]);
  });
});

describe("an Idempotency-Key", () => {
  const keyed = { headers: { "idempotency-key": "order-1" } };

  test("is dispatched once, however many repeats race, and later repeats are told its receipt", async () => {
    const reply = gate();
    const gateway = await start({ answer: () => reply.opened });
    const first = chat(gateway, {}, keyed);
    await eventually(() => expect(gateway.provider.requests).toHaveLength(1));
    expect(tally(await Promise.all(times(10, () => fateOf(chat(gateway, {}, keyed)))))).toEqual({
      "400 duplicate_request": 10,
    });
    reply.open();
    const receiptId = (await first).headers.get("chio-receipt-id");
    expect((await (await chat(gateway, {}, keyed)).json()).error.message).toContain(receiptId);
    expect(await fateOf(chat(gateway, { temperature: 1 }, keyed))).toBe("400 request_conflict");
    expect(gateway.provider.requests).toHaveLength(1);
  });

  test("is not used up by a refusal", async () => {
    const gateway = await start({ fixer: { budget: "USD 0.05" } });
    expect(await fateOf(chat(gateway, {}, keyed))).toBe("402 budget");
    await gateway.project.topUp("fixer", "USD 1");
    expect(await fateOf(chat(gateway, {}, keyed))).toBe("200");
  });
});

describe("nothing is dispatched", () => {
  test("outside the agent's scope, which covers fallback models and the counters", async () => {
    const models = { other: { provider: "anthropic", max_output_tokens: 1000, price: { input: 1, output: 1 } } };
    const gateway = await start({ models, fixer: { allow: ["/models/claude"] } });
    expect(await fateOf(chat(gateway))).toBe("403 scope");
    expect(await fateOf(post(gateway, "/v1/messages", message({ fallbacks: [{ model: "other" }] })))).toBe("403 scope");
    expect(await fateOf(post(gateway, "/v1/messages/count_tokens", message({ model: "other" })))).toBe("403 scope");
    expect([gateway.provider.requests, gateway.provider.countRequests, await verdicts(gateway)]).toEqual([
      [],
      [],
      ["deny", "deny"],
    ]);
  });

  test("on a route that is not metered, or without a key", async () => {
    const gateway = await start();
    for (const path of [
      "/v1/batches",
      "/v1/messages/batches",
      "/v1/completions",
      "/v1/images/generations",
      "/chat/completions",
      "/v1/messages/",
      "/v1beta/cachedContents",
    ]) {
      expect(await fateOf(post(gateway, path, message())), path).toBe("404 unmetered_route");
    }
    expect(await fateOf(post(gateway, "/v1/messages", message(), { method: "PUT" }))).toBe("404 unmetered_route");
    expect(await fateOf(chat({ ...gateway, key: "chio_made-up" }))).toBe("401 unknown_key");
    expect(await fateOf(fetch(`${gateway.url}/v1/budget`))).toBe("401 unknown_key");
    expect([gateway.provider.requests, await verdicts(gateway)]).toEqual([[], []]);
  });

  test("for a request that is malformed, unpriced, unboundable or too dear", async () => {
    const gateway = await start({ fixer: { budget: "USD 0.10" } });
    const send = (body, init) => fateOf(post(gateway, "/v1/chat/completions", body, init));
    const bad = [
      "",
      "{",
      "[]",
      "{}",
      Buffer.of(0x7b, 0xff, 0x7d),
      '{"model":"flat","messages":[],"max_tokens":1,"max_tokens":9}',
    ];
    for (const body of bad) expect(await send(body), String(body)).toBe("400 malformed");
    for (const max_tokens of [0, -1, 1.5, "9"])
      expect(await fateOf(chat(gateway, { max_tokens }))).toBe("400 malformed");
    expect(await fateOf(chat(gateway, {}, { headers: { "content-encoding": "gzip" } }))).toBe("400 malformed");
    expect(await fateOf(post(gateway, "/v1beta/models/%zz:generateContent", {}))).toBe("400 malformed");
    expect(await fateOf(chat(gateway, { model: "unheard-of" }))).toBe("400 unpriced");
    expect(await fateOf(chat(gateway, { web_search_options: {} }))).toBe("400 unboundable");
    const pdf = [{ role: "user", content: [{ type: "file", file: { file_data: "A".repeat(5000) } }] }];
    expect(await send({ model: "gpt", max_tokens: 10, messages: pdf })).toBe("402 budget");
    expect([gateway.provider.requests, await money(gateway)]).toEqual([[], { spent: 0, held: 0 }]);
  });

  const padded = (json) => `{"model":"flat","max_tokens":1,"messages":[],"pad":${json}}`;
  const sized = (bytes) => padded(`"${"x".repeat(bytes - padded('""').length)}"`);
  const VALUES_AROUND_THE_PAD = 5;
  test.each([
    ["bytes", MAX_REQUEST_BYTES, (size) => [sized(size)], "413 too_large"],
    ["nesting", MAX_JSON_DEPTH, (depth) => [padded("[".repeat(depth - 1) + "]".repeat(depth - 1))], "413 too_large"],
    [
      "values",
      MAX_JSON_VALUES,
      (count) => [padded(`[${"0,".repeat(count - VALUES_AROUND_THE_PAD - 1)}0]`)],
      "413 too_large",
    ],
    [
      "Idempotency-Key length",
      MAX_REQUEST_ID_LENGTH,
      (length) => [padded(0), { headers: { "idempotency-key": "k".repeat(length) } }],
      "400 malformed",
    ],
    [
      "model name length",
      MAX_NAME_LENGTH,
      (length) => [padded(0).replace("flat", "m".repeat(length))],
      "400 malformed",
    ],
  ])("just over the limit on %s, while a request at the limit is served", async (_, limit, requestOf, fate) => {
    const models = { ["m".repeat(MAX_NAME_LENGTH)]: { provider: "openai", price: { input: 0, output: 0 } } };
    const gateway = await start({ models });
    expect(await fateOf(post(gateway, "/v1/chat/completions", ...requestOf(limit + 1)))).toBe(fate);
    expect(gateway.provider.requests).toHaveLength(0);
    expect(await fateOf(post(gateway, "/v1/chat/completions", ...requestOf(limit)))).toBe("200");
  });
});

test("docs/http.md gives every refusal with its status and whether to retry", () => {
  const page = readFileSync(new URL("../../docs/http.md", import.meta.url), "utf8").replace(/ +/g, " ");
  for (const [code, { status, retry }] of Object.entries(REFUSALS)) {
    expect(page).toContain(`| \`${code}\` | ${status} | ${retry ? "yes" : "no"} |`);
  }
});
