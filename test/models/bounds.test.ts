import { describe, expect, it } from "vitest";
import { HistorySizes } from "../../src/models/index.js";
import { costOfBody, PATHS, plan, read, refusalOf, said, sent, stream, tableFor, usd } from "./fixtures.js";

const WINDOW = 1_000_000;
const inputHeld = (planned) => planned.quote.basis.input[0];
const outputHeld = (planned) => planned.quote.basis.output[0];
const pdf = "JVBERi0x".repeat(640);

describe("the output bound", () => {
  it.each([
    ["chat", { max_tokens: 10_000 }],
    ["chat", { max_completion_tokens: 10_000 }],
    ["messages", { max_tokens: 10_000 }],
    ["responses", { max_output_tokens: 10_000 }],
    ["gemini", { generationConfig: { maxOutputTokens: 10_000 } }],
    ["gemini", { generation_config: { max_output_tokens: 10_000 } }],
  ])("is exactly the cap for %s %j", (protocol, cap) => {
    expect(plan(protocol, { model: "O", ...cap })).toMatchObject({ quote: { units: usd(0.1) }, outputCap: 10_000 });
  });

  it("is the ceiling without a cap, else the window, else nothing", () => {
    expect(plan("chat", { model: "O" }).quote.units).toBe(usd(1.28));
    expect(outputHeld(plan("chat", { model: "gpt-4" }))).toBe(8192);
    expect(plan("chat", { model: "bare" }).quote.unbounded).toMatch(/Send a cap, or set max_output_tokens/);
    expect(plan("chat", { model: "bare", max_tokens: 5 }).quote.unbounded).toBeUndefined();
  });

  it("multiplies by choices, and adds predictions and Gemini's thinking budget", () => {
    expect(outputHeld(plan("chat", { max_tokens: 100, n: 3 }))).toBe(300);
    expect(outputHeld(plan("chat", { max_tokens: 100, n: 2, best_of: 5 }))).toBe(500);
    expect(outputHeld(plan("chat", { max_tokens: 100, prediction: { content: "x".repeat(900) } }))).toBeGreaterThan(
      1000,
    );
    const generationConfig = { maxOutputTokens: 100, candidate_count: 2, thinkingConfig: { thinking_budget: 900 } };
    expect(outputHeld(plan("gemini", { generationConfig }))).toBe(2000);
  });

  it("is nothing for a model priced zero, whatever the request", () => {
    const { quote } = plan("chat", { model: "free", messages: said([{ type: "file", file: { file_id: "f" } }]) });
    expect(quote.units).toBe(0);
    expect(quote.unbounded).toBeUndefined();
  });
});

describe("the input bound", () => {
  it("reaches long-context rates", () => {
    const planned = plan("chat", { max_tokens: 1000, service_tier: "default", messages: said("x".repeat(300_000)) });
    expect(planned.quote.basis).toMatchObject({ input: [expect.any(Number), "7.5"], output: [1000, "22.5"] });
    expect(planned.tighten({ roomUnits: usd(1.5), lowerCap: false }).quote.units).toBeGreaterThanOrEqual(usd(1.8225));
  });

  it.each([
    ["chat", { messages: said([{ type: "file", file: { file_data: pdf } }]) }],
    ["chat", { messages: said([{ type: "image_url", image_url: { url: `data:application/pdf;base64,${pdf}` } }]) }],
    ["chat", { messages: said([{ type: "video_url", video_url: { url: "https://example.com/v" } }]) }],
    ["chat", { messages: [{ role: "assistant", audio: { id: "audio_1" } }] }],
    ["messages", { messages: said([{ type: "document", source: { type: "base64", data: pdf } }]) }],
    [
      "messages",
      { messages: said([{ type: "tool_result", content: [{ type: "document", source: { type: "file" } }] }]) },
    ],
    ["messages", { thread: { type: "continue", previous_message_id: "msg_1" } }],
    ["responses", { input: said([{ type: "input_file", file_id: "f" }]) }],
    ["responses", { input: [{ type: "function_call_output", output: [{ type: "input_file", file_id: "f" }] }] }],
    ["responses", { previous_response_id: "resp_1" }],
    ["responses", { conversation: "conv_1" }],
    ["responses", { prompt: { id: "pmpt_1" }, tools: [{ type: "function" }] }],
    ["responses", { input: [{ id: "msg_1" }] }],
    ["responses", { input: [{ type: "reasoning", encrypted_content: "abc" }] }],
    ["gemini", { contents: [{ parts: [{ inline_data: { mime_type: "application/pdf", data: pdf } }] }] }],
    ["gemini", { contents: { parts: { fileData: { fileUri: "https://example.com/v" } } } }],
    ["gemini", { cached_content: "cachedContents/1" }],
  ])("is the window for what %s request %# does not show", (protocol, members) => {
    const planned = plan(protocol, members);
    expect(inputHeld(planned)).toBe(WINDOW);
    expect(planned.tighten({ roomUnits: usd(0.1), lowerCap: true }).quote.units).toBeGreaterThan(usd(0.1));
    expect(planned.advice(usd(0.1))).toMatch(/whole context window/);
  });

  it("says what to set when the window is needed and unknown", () => {
    const planned = plan("responses", { model: "bare", max_output_tokens: 100, previous_response_id: "resp_1" });
    expect(planned.quote.unbounded).toMatch(/a stored response.*Set context_window/);
  });

  it("counts an image at its maximum, and not by its bytes", () => {
    const image = (data) => said([{ type: "image", source: { type: "base64", data } }]);
    const [small, large] = ["", "A".repeat(900_000)].map((data) =>
      inputHeld(plan("messages", { messages: image(data) })),
    );
    expect(large).toBe(small);
    expect(small).toBeGreaterThan(inputHeld(plan("messages")) + 4784);
  });

  it("counts a tool's definition again for each reference to it", () => {
    const tools = [{ name: "big", description: "x".repeat(10_000) }];
    const content = Array(5).fill({ type: "tool_reference", tool_name: "big" });
    expect(inputHeld(plan("messages", { tools, messages: said([{ type: "tool_result", content }]) }))).toBeGreaterThan(
      60_000,
    );
  });

  it("follows Anthropic's beta for a larger window", () => {
    const request = { model: "claude-sonnet-4-5", max_tokens: 1, messages: said("x".repeat(300_000)) };
    expect(inputHeld(plan("messages", request))).toBe(200_000);
    const headers = { "anthropic-beta": "context-1m-2025-08-07" };
    expect(inputHeld(plan("messages", request, { headers }))).toBeGreaterThan(300_000);
  });

  it("gives each input to an embedding its own window", () => {
    const input = Array(10).fill("x".repeat(9000));
    expect(inputHeld(plan("embeddings", { model: "text-embedding-3-small", input }))).toBe(81_920);
  });

  it("holds the dearest cache write that the request can cause", () => {
    const rate = (cache_control) =>
      plan("messages", { model: "claude-opus-4-5", max_tokens: 1, system: [{ type: "text", cache_control }] }).quote
        .basis.input[1];
    expect([rate({ type: "ephemeral" }), rate({ type: "ephemeral", ttl: "1h" })]).toEqual(["6.25", "10"]);
  });
});

describe("history at the provider", () => {
  it("is held at its recorded size, for the model that produced it", () => {
    const history = new HistorySizes();
    const item = { type: "reasoning", id: "rs_1", encrypted_content: "streamed" };
    stream(plan("responses", {}, { history }), [
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: "resp_1", usage: { input_tokens: 40_000, output_tokens: 9000 } } },
    ]);
    const extra = (members) => inputHeld(plan("responses", members, { history })) - inputHeld(plan("responses"));
    expect(extra({ previous_response_id: "resp_1" })).toBeCloseTo(49_000, -3);
    expect(extra({ input: [item] })).toBeCloseTo(9000, -3);
    expect(extra({ input: [{ type: "item_reference", id: "rs_1" }] })).toBeCloseTo(9000, -3);
    const other = plan("responses", { model: "gpt-5", previous_response_id: "resp_1" }, { history });
    expect(inputHeld(other)).toBe(400_000);
  });

  it("never shrinks when a later call leaves reasoning out", () => {
    const history = new HistorySizes();
    const turn = (id, previous_response_id, usage) =>
      costOfBody(plan("responses", { previous_response_id }, { history }), { id, usage });
    turn("resp_1", undefined, { input_tokens: 100, output_tokens: 50_000 });
    turn("resp_2", "resp_1", { input_tokens: 300, output_tokens: 10 });
    expect(history.tokensOf(tableFor("openai").route("openai", "M"), "resp_2")).toBe(50_410);
  });

  it("covers Anthropic's threads", () => {
    const history = new HistorySizes();
    const usage = { input_tokens: 10, cache_read_input_tokens: 30_000, output_tokens: 990 };
    costOfBody(plan("messages", { thread: { type: "create" } }, { history }), { id: "msg_1", usage });
    const next = plan("messages", { thread: { type: "continue", previous_message_id: "msg_1" } }, { history });
    expect(inputHeld(next) - inputHeld(plan("messages"))).toBeCloseTo(31_000, -3);
  });

  it("forgets what is oldest", () => {
    const [history, route] = [new HistorySizes(10), tableFor("openai").route("openai", "M")];
    for (let id = 0; id < 20; id++) history.record(route, `resp_${id}`, id);
    expect([history.tokensOf(route, "resp_0"), history.tokensOf(route, "resp_19")]).toEqual([undefined, 19]);
  });
});

describe("tiers", () => {
  const outputRate = (protocol, members) => plan(protocol, members).quote.basis.output[1];

  it("are held at the dearest that the request or the account can bring about", () => {
    const rates = ["auto", "priority", "default", "flex"].map((service_tier) => outputRate("chat", { service_tier }));
    expect(rates).toEqual(["30", "30", "15", "15"]);
    const opus = { model: "claude-opus-5", max_tokens: 1 };
    expect(outputRate("messages", opus)).toBe("27.5");
    expect(outputRate("messages", { ...opus, inference_geo: "global" })).toBe("25");
    expect(outputRate("messages", { ...opus, speed: "fast" })).toBe("55");
  });
});

describe("server tools", () => {
  it("get a limit where they have none, and the receipt says so", () => {
    const tools = [{ type: "web_search_20250305", name: "web_search" }, { name: "mine" }];
    const planned = plan("messages", { max_tokens: 100, tools });
    expect(sent(planned).tools).toEqual([{ ...tools[0], max_uses: 5 }, tools[1]]);
    expect(planned.quote.basis).toMatchObject({ passes: 6, output: [600, "45"], fees: "0.05", wrote: { max_uses: 5 } });
    expect(inputHeld(planned)).toBeGreaterThan(5 * WINDOW);
  });

  it("are found inside a Responses input too", () => {
    const planned = plan("responses", { input: [{ type: "additional_tools", tools: [{ type: "web_search" }] }] });
    expect(sent(planned)).toMatchObject({ max_tool_calls: 5, max_output_tokens: 64_000 });
  });

  it("add fallbacks at their own prices, and name them for scope", () => {
    const request = { model: "claude-haiku-4-5", max_tokens: 1000 };
    const planned = plan("messages", { ...request, fallbacks: [{ model: "claude-opus-4-5", max_tokens: 2000 }] });
    expect(planned.quote.units).toBeGreaterThan(plan("messages", request).quote.units + 2000 * 25);
    expect(planned.otherModels).toEqual(["claude-opus-4-5"]);
  });

  it.each([
    ["chat", { web_search_options: {} }, "web_search_options"],
    ["chat", { tools: [{ type: "openrouter:web_search" }] }, "openrouter:web_search"],
    ["chat", { models: ["dearer"] }, "models"],
    ["chat", { plugins: [{ id: "web" }] }, "plugins"],
    ["chat", { model: "gpt-4o-search-preview" }, "searches by itself"],
    ["responses", { multi_agent: { enabled: true } }, "multi_agent"],
    ["responses", { reasoning: { mode: "pro" } }, "reasoning mode"],
    ["responses", { tools: [{ type: "code_interpreter" }] }, "code_interpreter"],
    ["responses", { tools: [{ type: "shell", environment: { type: "container_auto" } }] }, "shell"],
    ["responses", { tools: [{ type: "namespace", tools: [{ type: "mcp" }] }] }, "mcp"],
    ["messages", { tools: [{ type: "code_execution_20250825" }] }, "code_execution"],
    ["messages", { tools: [{ type: "web_search_20260209", max_uses: 1 }] }, "allowed_callers"],
    ["messages", { mcp_servers: [{}] }, "mcp_servers"],
    ["messages", { fallbacks: "default" }, "List the fallback models"],
    [
      "messages",
      { system: [{ type: "tool_addition", tool: { definition: { type: "web_fetch_20250910" } } }] },
      "Declare it",
    ],
    ["gemini", { tools: [{ google_search: {} }] }, "google_search"],
  ])("have no bound in %s %j", (protocol, members, named) => {
    const { quote } = plan(protocol, members);
    expect(quote.unbounded).toContain(named);
    expect(quote.units).toBeGreaterThan(0);
  });
});

describe("refusals", () => {
  it.each([
    ["malformed", "chat", { max_tokens: 0 }],
    ["malformed", "chat", { max_tokens: -1 }],
    ["malformed", "chat", { max_tokens: 1.5 }],
    ["malformed", "chat", { max_tokens: "100" }],
    ["malformed", "chat", { max_tokens: 10, max_completion_tokens: 20 }],
    ["malformed", "chat", { max_tokens: 10, n_predict: 5000 }],
    ["malformed", "chat", { max_tokens: 10, MAX_TOKENS: 5000 }],
    ["malformed", "chat", { max_tokens: 10, max_tokenſ: 5000 }],
    ["malformed", "chat", { Model: "dearer" }],
    ["malformed", "chat", { messages: said([{ type: "text", Type: "file" }]) }],
    ["malformed", "chat", { stream: "true" }],
    ["malformed", "chat", { n: 0 }],
    ["malformed", "chat", { model: 5 }],
    ["malformed", "chat", { model: "M\ud800" }],
    ["malformed", "chat", { messages: undefined }],
    ["malformed", "responses", { max_output_tokens: 100, max_tokens: 5000 }],
    ["malformed", "gemini", { generationConfig: { maxOutputTokens: 1, max_output_tokens: 5000 } }],
    ["malformed", "gemini", { generationConfig: { maxOutputTokens: 1 }, generation_config: null }],
    ["unboundable", "responses", { background: true }],
    ["unboundable", "messages", { billing_policy: { bill_to: "user_profile" } }],
    ["unboundable", "chat", { max_tokens: 9e15, n: 9e15 }],
    ["unboundable", "responses", { tools: [{ type: "web_search" }], max_tool_calls: 1e9 }],
    ["unpriced", "chat", { model: "O", modalities: ["text", "audio"] }],
    ["unpriced", "chat", { model: "O", messages: said([{ type: "input_audio" }]) }],
    ["unpriced", "chat", { service_tier: "ultrafast" }],
    ["unpriced", "chat", { model: "text-embedding-3-small" }],
    ["unpriced", "responses", { model: "O", tools: [{ type: "web_search" }] }],
    ["unpriced", "messages", { speed: "fast" }],
    ["unpriced", "messages", { fallbacks: [{ model: "unheard-of" }] }],
    ["unpriced", "gemini", { generationConfig: { responseModalities: ["IMAGE"] } }],
  ])("are %s for %s %j", (code, protocol, members) => {
    expect(refusalOf(() => plan(protocol, members)).code).toBe(code);
  });

  it("cover what a query string or a header could change", () => {
    const gemini = (options) => refusalOf(() => plan("gemini", {}, options)).code;
    expect(gemini({ query: "?generationConfig.candidateCount=8" })).toBe("malformed");
    expect(gemini({ query: "fields=candidates" })).toBe("malformed");
    expect(gemini({ headers: { "x-goog-fieldmask": "candidates" } })).toBe("malformed");
    expect(refusalOf(() => read(PATHS.chat, { model: "M" }, { query: "model=dearer" })).code).toBe("malformed");
    expect(plan("gemini", {}, { query: "?alt=sse" }).path).toBe("/v1beta/models/M:generateContent");
  });

  it("never repeat free text from the request", () => {
    const { message } = refusalOf(() => plan("responses", { tools: [{ type: "my secret prompt" }] }));
    expect(message).not.toContain("secret");
  });
});
