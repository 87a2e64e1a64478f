import fc from "fast-check";
import { expect, it } from "vitest";
import { ModelTable } from "../../src/models/index.js";
import { costOfBody, plan, providers, said, sent } from "./fixtures.js";
import { mostInput, replyOf } from "./provider-model.js";

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const sometimes = (...values) => maybe(fc.constantFrom(...values));
const some = (...parts) => fc.array(fc.oneof(...parts), { minLength: 1, maxLength: 3 });
const text = fc.tuple(fc.constantFrom("a", "é", "語", "🙂"), fc.nat(3000)).map(([char, count]) => char.repeat(count));
const textPart = (type) => ({ weight: 6, arbitrary: text.map((it) => ({ type, text: it })) });
const rare = (part) => ({ weight: 1, arbitrary: fc.constant(part) });
const cap = fc.integer({ min: 1, max: 20_000 });
const uses = maybe(fc.integer({ min: 1, max: 4 }));
const openaiTier = sometimes("auto", "default", "flex", "priority");
const image = "data:image/png;base64,AAAA";

/** No rate is tied to another, so that a cache read can be the dearest input, and a long context cheaper. */
const rate = fc.nat(50_000).map((thousandths) => thousandths / 1000);
const factor = fc.integer({ min: 1, max: 600 }).map((hundredths) => hundredths / 100);
const price = fc.record({
  input: rate,
  output: rate,
  cache_read: maybe(rate),
  cache_write: maybe(rate),
  cache_write_1h: maybe(rate),
  reasoning: maybe(rate),
  audio_input: rate,
  audio_cache_read: maybe(rate),
  audio_output: rate,
  web_search: rate,
  long_context: maybe(fc.record({ above: fc.integer({ min: 1, max: 300_000 }), input: rate, output: rate })),
  tiers: fc.record({ priority: factor, flex: factor, fast: factor, us: factor }),
});

const requests = {
  chat: fc.record({
    messages: some(
      textPart("text"),
      rare({ type: "image_url", image_url: { url: image } }),
      rare({ type: "file", file: { file_id: "f" } }),
      rare({ type: "input_audio", input_audio: { data: "AAAA" } }),
    ).map(said),
    max_completion_tokens: maybe(cap),
    n: uses,
    prediction: maybe(fc.record({ content: text })),
    modalities: sometimes(["text", "audio"]),
    service_tier: openaiTier,
  }),
  responses: fc.record({
    input: some(
      textPart("input_text"),
      rare({ type: "input_image", image_url: image }),
      rare({ type: "input_file" }),
    ).map(said),
    previous_response_id: sometimes(undefined, undefined, "resp_1"),
    max_output_tokens: maybe(cap),
    tools: sometimes([{ type: "web_search" }]),
    max_tool_calls: uses,
    service_tier: openaiTier,
  }),
  messages: fc
    .record({
      messages: some(
        textPart("text"),
        rare({ type: "tool_result", content: [{ type: "image", source: { type: "base64", data: "AAAA" } }] }),
        rare({ type: "document", source: { type: "base64", data: "AAAA" } }),
        rare({ type: "text", text: "", cache_control: { type: "ephemeral", ttl: "1h" } }),
      ).map(said),
      max_tokens: cap,
      thinking: fc.boolean(),
      tools: maybe(
        some(
          fc.record({ type: fc.constant("web_search_20250305"), max_uses: uses }),
          fc.record({
            type: fc.constant("advisor_20260301"),
            model: fc.constant("other"),
            max_uses: uses,
            max_tokens: cap,
          }),
        ),
      ),
      context_management: sometimes({ edits: [{ type: "compact_20260112" }] }),
      fallbacks: sometimes([{ model: "other" }]),
      speed: sometimes("fast"),
      inference_geo: sometimes("us", "global"),
      service_tier: sometimes("standard_only"),
    })
    .map((body) => ({
      ...body,
      thinking:
        body.thinking && body.max_tokens > 1024 ? { type: "enabled", budget_tokens: body.max_tokens - 1 } : undefined,
    })),
  gemini: fc.record({
    contents: some(
      textPart(undefined),
      rare({ inlineData: { mimeType: "image/png", data: "AAAA" } }),
      rare({ inlineData: { mimeType: "audio/wav", data: "AAAA" } }),
    ).map((parts) => [{ parts }]),
    cachedContent: sometimes(undefined, undefined, "cachedContents/1"),
    generationConfig: fc.record({
      maxOutputTokens: maybe(cap),
      candidateCount: uses,
      thinkingConfig: maybe(fc.record({ thinkingBudget: cap })),
    }),
    serviceTier: sometimes("flex", "priority"),
  }),
  embeddings: fc.record({ input: some(text) }),
};

/** Most choices take the extreme, which is where a bound fails. */
const choices = fc.infiniteStream(
  fc.oneof(
    { weight: 4, arbitrary: fc.constant(100) },
    { weight: 1, arbitrary: fc.constant(0) },
    { weight: 1, arbitrary: fc.nat(100) },
  ),
);
const tightening = maybe(fc.record({ share: fc.nat(100), count: fc.boolean(), lowerCap: fc.boolean() }));

function picker(percents) {
  const next = () => percents.next().value / 100;
  return {
    upTo: (most) => Math.floor(most * next()),
    oneOf: (values) => values[Math.round((1 - next()) * (values.length - 1))],
  };
}

it.each(Object.keys(requests))("no valid %s usage costs more than its quote", (protocol) => {
  const provider = { messages: "anthropic", gemini: "gemini" }[protocol] ?? "openai";
  const model = { window: 400_000, ceiling: 32_000, hasPriority: true, hasRegions: true };
  let closest = 0;
  const neverAbove = (members, ownPrice, otherPrice, tight, percents) => {
    const table = new ModelTable(providers, {
      M: { provider, context_window: model.window, max_output_tokens: model.ceiling, price: ownPrice },
      other: { provider, context_window: 200_000, price: otherPrice },
    });
    const pick = picker(percents);
    const wide = plan(protocol, members, { table });
    const bytes = Buffer.byteLength(JSON.stringify(members));
    const input = pick.upTo(
      protocol === "embeddings" ? bytes : mostInput(protocol, JSON.stringify(members), model.window),
    );
    const planned = tight
      ? wide.tighten({
          // The counter may fall a little short of what is billed.
          countedTokens: tight.count ? Math.ceil(input * 0.98) : undefined,
          roomUnits: Math.floor((wide.quote.units * tight.share) / 100),
          lowerCap: tight.lowerCap,
        })
      : wide;
    const reply = replyOf[protocol]({ body: sent(planned), text: planned.body.toString(), input, model, pick });
    const { units } = costOfBody(planned, reply);
    expect(planned.quote.unbounded).toBeUndefined();
    expect(units).toBeLessThanOrEqual(planned.quote.units);
    closest = Math.max(closest, units / planned.quote.units || 0);
  };
  fc.assert(fc.property(requests[protocol], price, price, tightening, choices, neverAbove), {
    seed: 2027,
    numRuns: 600,
  });
  // If no usage came near its quote, the model of the provider would be too mild to find a fault.
  expect(closest).toBeGreaterThan(0.95);
});
