import { describe, expect, it } from "vitest";
import { MODEL_LIMITS } from "../../src/models/allowances.js";
import { ModelTable } from "../../src/models/index.js";
import { catalogueNames } from "../../src/models/pricing/catalogue.js";
import { costOfBody, plan, said, sent, usd } from "./fixtures.js";

const claudeCode = {
  headers: { "user-agent": "claude-cli/2.1.275", "anthropic-beta": "context-management-2025-06-27" },
};

function codingTurn(ttl = "5m") {
  const cache_control = { type: "ephemeral", ttl };
  return {
    model: "claude-opus-5",
    max_tokens: 64_000,
    stream: true,
    metadata: { user_id: "u" },
    thinking: { type: "adaptive" },
    output_config: { effort: "high" },
    context_management: { edits: [{ type: "clear_thinking_20251015", keep: "all" }] },
    system: [{ type: "text", text: "You write code.", cache_control }],
    tools: [{ name: "Read", input_schema: { type: "object", properties: { Type: { type: "image" } } } }],
    messages: [
      { role: "user", content: "Fix it." },
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: "", signature: "c2ln" },
          { type: "tool_use", id: "t", name: "Read", input: { type: "document" } },
        ],
      },
      {
        role: "user",
        content: [{ type: "tool_result", tool_use_id: "t", content: "code".repeat(150_000), cache_control }],
      },
    ],
  };
}

const codexTurn = (model) => ({
  model,
  stream: true,
  store: false,
  instructions: "x".repeat(20_000),
  include: ["reasoning.encrypted_content"],
  reasoning: { effort: "high", summary: "auto" },
  tools: [{ type: "function", name: "shell" }, { type: "custom", name: "apply_patch" }, { type: "web_search" }],
  input: [
    { type: "message", role: "user", content: [{ type: "input_text", text: "Fix it." }] },
    { type: "reasoning", summary: [], content: null, encrypted_content: "gAAAA" },
    { type: "function_call", name: "shell", arguments: "{}", call_id: "c" },
    { type: "function_call_output", call_id: "c", output: "ok" },
  ],
});

describe("a late turn of a coding agent", () => {
  it("is forwarded as it came, and leaves a short record", () => {
    const planned = plan("messages", codingTurn(), claudeCode);
    const cost = costOfBody(planned, {
      usage: { input_tokens: 9, cache_read_input_tokens: 149_000, output_tokens: 900 },
    });
    expect(planned.body.toString()).toBe(JSON.stringify({ model: "", messages: [], ...codingTurn() }));
    expect(planned.quote.unbounded).toBeUndefined();
    expect(JSON.stringify([planned.quote.basis, cost.breakdown]).length).toBeLessThan(300);
  });

  it.each([
    ["5m", 2.9],
    ["1h", 3.5],
  ])("with a %s cache holds under USD %d once counted", (ttl, most) => {
    const planned = plan("messages", codingTurn(ttl), claudeCode);
    const counter = planned.counter(usd(3.75));
    expect(counter.path).toBe("/v1/messages/count_tokens");
    expect(Object.keys(JSON.parse(counter.body)).sort()).toEqual([
      "context_management",
      "messages",
      "model",
      "output_config",
      "system",
      "thinking",
      "tools",
    ]);
    const countedTokens = counter.read({ input_tokens: 150_000 });
    const tight = planned.tighten({ countedTokens, roomUnits: usd(3.75), lowerCap: false });
    expect(tight.quote.units).toBeLessThan(usd(most));
    expect(tight.quote.basis.input[0]).toBeGreaterThan(150_000);
    expect(tight.body).toBe(planned.body);
  });

  it("can search with Claude Code's built-in limit lowered to fit", () => {
    const search = {
      model: "claude-opus-5",
      max_tokens: 64_000,
      tools: [{ type: "web_search_20250305", max_uses: 8 }],
    };
    const tighten = (options) => plan("messages", search, options).tighten({ roomUnits: usd(25), lowerCap: false });
    expect(tighten(claudeCode).quote.units).toBeLessThanOrEqual(usd(25));
    expect(sent(tighten(claudeCode)).tools[0].max_uses).toBe(2);
    expect(sent(tighten({})).tools[0].max_uses).toBe(8);
    expect(tighten({}).advice(usd(25))).toBe("A limit of 2 on the uses of each server tool would have fitted.");
  });
});

describe("a turn of Codex", () => {
  it.each(["gpt-5-codex", "gpt-5.1-codex-max", "gpt-5.2-codex", "gpt-5.3-codex"])("on %s fits in USD 25", (model) => {
    const { quote } = plan("responses", codexTurn(model));
    expect(quote.unbounded).toBeUndefined();
    expect(quote.units).toBeLessThan(usd(25));
    expect(quote.basis.wrote).toEqual({ max_output_tokens: 128_000, max_tool_calls: 5 });
  });

  it.each(["gpt-5.5-codex", "gpt-5.6-sol", "gpt-6.1-sol"])("on %s fits in USD 25 once counted", (model) => {
    const planned = plan("responses", codexTurn(model));
    expect(planned.counter(usd(25)).path).toBe("/responses/input_tokens");
    const tight = planned.tighten({ countedTokens: 60_000, roomUnits: usd(25), lowerCap: false });
    expect(tight.quote.units).toBeLessThanOrEqual(usd(25));
    expect(sent(tight).max_tool_calls).toBeGreaterThan(1);
  });
});

describe("counting", () => {
  const large = { max_tokens: 100, messages: said("x".repeat(100_000)) };

  it("is offered only where it can help", () => {
    expect(plan("messages", large).counter(usd(0.1))).toBeDefined();
    expect(plan("messages", large).counter(usd(10))).toBeUndefined();
    expect(plan("messages", large).counter(0)).toBeUndefined();
    expect(plan("messages", { ...large, model: "O" }).counter(500)).toBeUndefined();
    expect(plan("chat", large).counter(usd(0.1))).toBeUndefined();
  });

  it("is not trusted for input that can change afterwards", () => {
    const planned = plan("messages", { messages: said([{ type: "document", source: { type: "url" } }]) });
    expect(planned.counter(usd(3))).toBeUndefined();
    expect(planned.tighten({ countedTokens: 10, roomUnits: usd(3), lowerCap: false }).quote.basis.input[0]).toBe(1e6);
  });

  it("ignores a reply that is not a count", () => {
    const counter = plan("messages", large).counter(usd(0.1));
    for (const reply of [null, {}, { input_tokens: 0 }, { input_tokens: -5 }, { input_tokens: "9" }]) {
      expect(counter.read(reply)).toBeUndefined();
    }
  });

  it("wraps a Gemini request as its counter expects", () => {
    const counter = plan("gemini", { cached_content: "c/1" }).counter(usd(2));
    expect(counter.path).toBe("/v1beta/models/M:countTokens");
    expect(JSON.parse(counter.body).generateContentRequest).toMatchObject({ model: "models/M", cachedContent: "c/1" });
    expect(counter.read({ totalTokens: 7 })).toBe(7);
  });
});

describe("when money is tight", () => {
  const thinking = { model: "O", max_tokens: 32_000, thinking: { type: "enabled", budget_tokens: 31_999 } };

  it("keeps the cap unless the agent opted in, and says what would have fitted", () => {
    const tight = plan("messages", thinking).tighten({ roomUnits: usd(0.08), lowerCap: false });
    expect(sent(tight).max_tokens).toBe(32_000);
    expect(tight.advice(usd(0.08))).toBe("An output cap of 8000 tokens would have fitted.");
  });

  it("lowers the cap and the thinking budget together", () => {
    const tight = plan("messages", thinking).tighten({ roomUnits: usd(0.08), lowerCap: true });
    expect(sent(tight)).toMatchObject({ max_tokens: 8000, thinking: { type: "enabled", budget_tokens: 7999 } });
    expect(tight.quote).toMatchObject({ units: usd(0.08), basis: { cap_lowered_from: 32_000 } });
  });

  it("never lowers a thinking budget to one that the provider would reject", () => {
    expect(sent(plan("messages", thinking).tighten({ roomUnits: 10_240, lowerCap: true })).max_tokens).toBe(32_000);
  });

  it("lowers Gemini's cap under the spelling that the client used", () => {
    const generation_config = { max_output_tokens: 8000, temperature: 0, thinking_config: { thinking_budget: 8000 } };
    const tight = plan("gemini", { model: "O", generation_config }).tighten({ roomUnits: usd(0.04), lowerCap: true });
    expect(sent(tight).generation_config).toEqual({
      max_output_tokens: 2000,
      temperature: 0,
      thinking_config: { thinking_budget: 2000 },
    });
  });

  it("asks for the standard tier rather than refuse over an account's possible default", () => {
    const planned = plan("chat", { max_tokens: 10_000 });
    expect(sent(planned.tighten({ roomUnits: usd(1), lowerCap: false })).service_tier).toBeUndefined();
    expect(sent(planned.tighten({ roomUnits: usd(0.2), lowerCap: false })).service_tier).toBe("default");
    const asked = plan("chat", { max_tokens: 10_000, service_tier: "priority" });
    expect(sent(asked.tighten({ roomUnits: usd(0.2), lowerCap: false })).service_tier).toBe("priority");
  });
});

describe("a model with no price for the priority tier", () => {
  const tableAt = (url?, price = { input: 1, output: 1 }) =>
    new ModelTable({ p: { api: "openai", url } }, { M: { provider: "p", price } });
  const chat = (table) => plan("chat", { max_tokens: 50 }, { table });

  it("is kept on OpenAI's standard tier, whatever the account's default", () => {
    expect(sent(chat(tableAt())).service_tier).toBe("default");
    const priced = tableAt(undefined, { input: 1, output: 1, tiers: { priority: 2 } });
    expect(sent(chat(priced)).service_tier).toBeUndefined();
  });

  it("is kept on a proxy's standard tier once a reply has shown that default", () => {
    const table = tableAt("http://127.0.0.1:9/v1");
    expect(sent(chat(table)).service_tier).toBeUndefined();
    costOfBody(chat(table), { service_tier: "priority", usage: { prompt_tokens: 1, completion_tokens: 1 } });
    expect(sent(chat(table)).service_tier).toBe("default");
  });
});

/** From the providers' pages. A catalogue that brings a new model into a family fails here, until its page has been read. */
const PUBLISHED_CEILINGS = {
  16384: "gpt-4o gpt-4o-mini gemini-2.5-flash-lite-preview-tts gemini-2.5-flash-tts gemini-2.5-pro-tts",
  32768: "gpt-4.1 gpt-4.1-mini gpt-4.1-nano",
  64000: "claude-haiku-4-5 claude-opus-4-5 claude-sonnet-4-5",
  65536: `o1-mini gemini-2.5-flash gemini-2.5-flash-lite gemini-2.5-flash-preview gemini-2.5-pro gemini-3-flash-preview
    gemini-3-pro-preview gemini-3.1-flash-lite gemini-3.1-pro-preview gemini-3.5-flash gemini-3.5-flash-lite
    gemini-3.6-flash gemini-3.7-flash gemini-3.8-flash`,
  100000: "o1 o1-pro o3 o3-mini o3-pro o4-mini",
  128000: `gpt-5 gpt-5-mini gpt-5-nano gpt-5.1 gpt-5.1-codex-mini gpt-5.2 gpt-5.2-pro gpt-5.3 gpt-5.3-codex gpt-5.4
    gpt-5.4-mini gpt-5.4-nano gpt-5.4-pro gpt-5.5 gpt-5.5-pro gpt-5.6-luna gpt-5.6-sol gpt-5.6-terra gpt-6-astra gpt-6-luna
    gpt-6-sol gpt-6.1-sol claude-fable-5 claude-fable-5-1 claude-haiku-5-5 claude-opus-4-6 claude-opus-4-7 claude-opus-4-8
    claude-opus-5 claude-opus-5-5 claude-sonnet-4-6 claude-sonnet-5 claude-sonnet-5-5`,
  272000: "gpt-5-pro",
};

it("assumes a ceiling only for a model whose provider publishes it", () => {
  const ids = ["openai", "anthropic", "google"].flatMap(catalogueNames);
  const assumed = ids.map((id) => [id, MODEL_LIMITS.find((family) => family.id.test(id))?.maxOutputTokens]);
  const published = Object.entries(PUBLISHED_CEILINGS).flatMap(([tokens, models]) =>
    models.split(/\s+/).map((id) => [id, Number(tokens)]),
  );
  expect(Object.fromEntries(assumed)).toEqual(Object.fromEntries(published));
});

it.each([
  ["gemini-3.8-flash", 65_536],
  ["gemini-2.5-flash-preview-tts", 16_384],
])("an uncapped call to %s holds its ceiling", (model, tokens) => {
  expect(plan("gemini", { model }).outputCap).toBe(tokens);
});

describe("a compatible server that ignores max_completion_tokens", () => {
  it.each([{ url: "http://localhost:11434/v1" }, { url: "https://api.deepseek.com" }, { cap_field: "max_tokens" }])(
    "is sent max_tokens for %j",
    (settings) => {
      const models = { M: { provider: "p", price: { input: 1, output: 1 } } };
      const table = new ModelTable({ p: { api: "openai", ...settings } }, models);
      const body = sent(plan("chat", { max_completion_tokens: 50 }, { table }));
      expect(body).toMatchObject({ max_tokens: 50, max_completion_tokens: null });
    },
  );
});
