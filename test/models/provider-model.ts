/**
 * A plain model of what each provider may bill, for the property test. It reads the forwarded body
 * as a provider would, shares no code with the gateway's bounding, and lets `pick` choose each amount.
 */

const IMAGE_TOKENS = { messages: 4784, chat: 48_169, responses: 48_169 };
const HIDDEN_PREAMBLE = 2500;
const SEARCH_CONTEXT = 128_000;

/** The most input that a request can come to. Only text and images have a size that the request shows. */
export function mostInput(protocol, text, window) {
  const unsized =
    /"(document|file|input_file|input_audio|inlineData|cachedContent|previous_response_id|encrypted_content)"/;
  if (unsized.test(text)) return window;
  const images = text.match(/"type":"(image|image_url|input_image)"/g)?.length ?? 0;
  return Math.min(window, Buffer.byteLength(text) + HIDDEN_PREAMBLE + images * (IMAGE_TOKENS[protocol] ?? 0));
}

/** Splits a total into this many parts. */
function split(total, parts, pick) {
  let left = total;
  return Array.from({ length: parts }, (_, index) => {
    const part = index === parts - 1 ? left : pick.upTo(left);
    left -= part;
    return part;
  });
}

function openaiTier(body, model, pick) {
  const asked = body.service_tier ?? "auto";
  return pick.oneOf([asked === "auto" ? (model.hasPriority ? "priority" : "default") : asked, "default"]);
}

function chat({ body, text, input, model, pick }) {
  const cap = body.max_completion_tokens ?? body.max_tokens ?? model.ceiling;
  const output = pick.upTo((cap + (body.prediction?.content.length ?? 0)) * (body.n ?? 1));
  const [audio_tokens, cache_write_tokens, cached_tokens] = text.includes("input_audio")
    ? split(input, 4, pick)
    : [0, ...split(input, 3, pick)];
  const [spoken, reasoning_tokens] = body.modalities ? split(output, 3, pick) : [0, pick.upTo(output)];
  return {
    service_tier: openaiTier(body, model, pick),
    usage: {
      prompt_tokens: input,
      completion_tokens: output,
      total_tokens: input + output,
      prompt_tokens_details: { audio_tokens, cache_write_tokens, cached_tokens },
      completion_tokens_details: { audio_tokens: spoken, reasoning_tokens },
    },
  };
}

function responses({ body, input, model, pick }) {
  const searches = body.tools ? pick.upTo(body.max_tool_calls ?? 1000) : 0;
  const output = pick.upTo(body.max_output_tokens ?? model.ceiling * (searches + 1));
  let total = input;
  for (let done = 1; done <= searches; done++) {
    total += pick.upTo(Math.min(model.window, input + output + done * SEARCH_CONTEXT));
  }
  const [cache_write_tokens, cached_tokens] = split(total, 3, pick);
  return {
    service_tier: openaiTier(body, model, pick),
    output: Array(searches).fill({ type: "web_search_call", action: { type: "search" } }),
    usage: { input_tokens: total, input_tokens_details: { cache_write_tokens, cached_tokens }, output_tokens: output },
  };
}

function messages({ body, text, input, model, pick }) {
  if (body.thinking && !(body.thinking.budget_tokens >= 1024 && body.thinking.budget_tokens < body.max_tokens)) {
    throw new Error("the provider would reject this thinking budget");
  }
  const pass = (type, tokens, cap, name?) => {
    const [hour, short, read, fresh] = text.includes('"1h"') ? split(tokens, 4, pick) : [0, ...split(tokens, 3, pick)];
    return {
      type,
      model: name,
      input_tokens: fresh,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: hour + short,
      cache_creation: { ephemeral_1h_input_tokens: hour, ephemeral_5m_input_tokens: short },
      output_tokens: pick.upTo(cap),
    };
  };
  const iterations = [];
  let searches = 0;
  const attempt = (name, window) => {
    const sample = (tokens) => {
      if (body.context_management) iterations.push(pass("compaction", tokens, body.max_tokens, name));
      iterations.push(pass("message", tokens, body.max_tokens, name));
    };
    sample(Math.min(input, window));
    for (const tool of body.tools ?? []) {
      for (let uses = pick.upTo(tool.max_uses ?? 1000); uses > 0; uses--) {
        const seen = Math.min(input + body.max_tokens, window);
        if (tool.model) iterations.push(pass("advisor_message", Math.min(seen, 200_000), tool.max_tokens, tool.model));
        else searches++;
        sample(pick.upTo(tool.model ? Math.min(window, seen + tool.max_tokens) : window));
      }
    }
  };
  attempt(undefined, model.window);
  for (const fallback of body.fallbacks ?? []) attempt(fallback.model, 200_000);
  return {
    usage: {
      ...iterations.at(-1),
      iterations,
      server_tool_use: { web_search_requests: searches },
      speed: pick.oneOf([body.speed ?? "standard", "standard"]),
      inference_geo: body.inference_geo ?? pick.oneOf(model.hasRegions ? ["us", "global"] : ["not_available"]),
      service_tier: body.service_tier === "standard_only" ? "standard" : pick.oneOf(["priority", "standard"]),
    },
  };
}

function gemini({ body, text, input, model, pick }) {
  const { maxOutputTokens = model.ceiling, candidateCount = 1, thinkingConfig } = body.generationConfig;
  const [thoughts, answer] = split(pick.upTo(maxOutputTokens * candidateCount), 2, pick);
  const heard = /audio\/|cachedContent/.test(text) ? pick.upTo(input) : 0;
  const [cachedAudio, cachedText] = [heard - pick.upTo(heard), input - heard - pick.upTo(input - heard)];
  return {
    usageMetadata: {
      promptTokenCount: input,
      promptTokensDetails: [{ modality: "AUDIO", tokenCount: heard }],
      cachedContentTokenCount: cachedAudio + cachedText,
      cacheTokensDetails: [{ modality: "AUDIO", tokenCount: cachedAudio }],
      candidatesTokenCount: answer,
      thoughtsTokenCount: thoughts + pick.upTo((thinkingConfig?.thinkingBudget ?? 0) * candidateCount),
      serviceTier: pick.oneOf([body.serviceTier ?? "standard", "standard"]),
    },
  };
}

const embeddings = ({ input }) => ({ usage: { prompt_tokens: input, total_tokens: input } });

export const replyOf = { chat, responses, messages, gemini, embeddings };
