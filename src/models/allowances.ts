/** What bounding takes as given about providers, and the sizes of its own caches, each with its reason. */

// Input

/** Chat templates and tool-use instructions are billed as input, though they are not in the request. */
export const PREAMBLE_TOKENS = 2500;
/** A provider-defined tool is a few bytes in the request and a whole definition in the prompt. */
export const BUILT_IN_TOOL_TOKENS = 1500;
/** Claude scales an image down to 4,784 tokens at most. */
export const ANTHROPIC_IMAGE_TOKENS = 5000;
/** OpenAI takes 30,000 patches at most, and gpt-4o-mini bills its largest image as 48,169 tokens. */
export const OPENAI_IMAGE_TOKENS = 50_000;
/** Start and end markers, and the task prefix that some embedding servers add to each input. */
export const EMBEDDING_MARKER_TOKENS = 32;
/** The role and delimiters around an earlier output when it comes back as input. */
export const ITEM_FRAMING_TOKENS = 32;
/** Providers call their counts estimates, so a count is raised by this share and these tokens. */
export const COUNT_MARGIN = { share: 0.03, tokens: 500 };
/** The window that Anthropic's `context-1m` beta gives a model that otherwise has less. */
export const EXTENDED_WINDOW_TOKENS = 1_000_000;
/** Outside Anthropic, what the catalogue lists as a million tokens is 1,047,576 to 1,050,000. */
export const ROUNDED_WINDOW = { listed: 1_000_000, tokens: 1_050_000 };

// Output

/** The Responses API rejects a smaller cap, and no smaller answer is worth paying the input for. */
export const LEAST_OUTPUT_CAP = 16;
/** Every model accepts a cap of this size, so it is the most to write in where a model's ceiling is not known. */
export const UNIVERSAL_OUTPUT_CAP = 4096;
/** Anthropic rejects a smaller thinking budget. */
export const ANTHROPIC_LEAST_THINKING_TOKENS = 1024;
/** The smallest thinking budget that every Gemini model accepts. */
export const GEMINI_LEAST_THINKING_TOKENS = 512;

/** Limits that the catalogue lacks, by catalogue id. The first match applies; other models fall back on their window. */
export const MODEL_LIMITS: readonly { id: RegExp; maxOutputTokens: number; contextWindow?: number }[] = [
  { id: /^gpt-5-pro$/, maxOutputTokens: 272_000 },
  { id: /^gpt-(5(\.[1-6])?|6(\.1)?)(-(?!image)|$)/, maxOutputTokens: 128_000 },
  { id: /^gpt-4\.1(-mini|-nano)?$/, maxOutputTokens: 32_768 },
  { id: /^gpt-4o(-mini)?$/, maxOutputTokens: 16_384 },
  { id: /^o1-mini$/, maxOutputTokens: 65_536 },
  { id: /^(o1|o3|o4-mini)(-mini|-pro)?$/, maxOutputTokens: 100_000 },
  { id: /^claude-(haiku|sonnet|opus)-4-5$/, maxOutputTokens: 64_000 },
  { id: /^claude-[a-z]+-(4-[678]|5|5-[15])$/, maxOutputTokens: 128_000 },
  {
    id: /^gemini-(2\.5|3(\.[15-8])?)-(pro|flash|flash-lite)(-preview)?$/,
    maxOutputTokens: 65_536,
    contextWindow: 1_048_576,
  },
  // Their listed window counts input alone, and is half of this.
  { id: /^gemini-.+-tts$/, maxOutputTokens: 16_384 },
];

// Server tools

/** Written into a request that sets no limit. Each use is another pass over the whole context. */
export const DEFAULT_TOOL_USES = 5;
/** OpenAI limits the context of a web search to 128k tokens, whatever the model's window. */
export const SEARCH_CONTEXT_TOKENS = 131_072;
/** Above this a limit bounds nothing that a budget could hold, and the passes are added up one by one. */
export const MAX_TOOL_USES = 1000;
/** Each fallback or advisor is bounded as a call of its own, so their number is work for the gateway. */
export const MAX_SERVER_TOOLS = 8;
/** These search by themselves, as often as they choose, for fees that their usage does not show. */
export const SELF_SEARCHING_MODELS = /-search-(preview|api)|deep-research|:online|(^|\/)(sonar|compound)(-|$)/i;

// Prices that the catalogue lacks

/** Anthropic's cache writes, as multiples of the input price. */
export const CACHE_WRITE_FACTORS = { fiveMinutes: "1.25", oneHour: "2" };
/** Anthropic's premium for `inference_geo: us`, which a workspace can also make its default. */
export const US_INFERENCE_FACTOR = "1.1";
/** Claude models from before 4.6 have no regional inference. */
export const CLAUDE_WITHOUT_REGIONS = /^claude-([23v]|\w+-4-[015]$)/;
/** Anthropic's premium for `speed: fast`, by catalogue id. */
export const FAST_MODE_FACTORS: readonly { id: RegExp; factor: string }[] = [
  { id: /^claude-opus-4-[67]$/, factor: "6" },
  { id: /^claude-opus-(4-8|5|5-5)$/, factor: "2" },
];
/** OpenAI's fees in USD a call, which its catalogue entries list for some models only. */
export const OPENAI_FEES = { web_search: "0.01", file_search: "0.0025" };
/** What the preview search tool costs a call on OpenAI's models that do not reason. */
export const PREVIEW_SEARCH = { id: /^gpt-4/, fee: "0.025" };
/** Gemini models that pay one search fee for a grounded prompt. Later ones pay for each query. */
export const SEARCH_FEE_PER_PROMPT = /gemini-[12]\./;
/** A call is priced when it is sent. This is longer than any wait, and shorter than any off-peak period. */
export const PRICE_LOOKAHEAD_MS = 3_600_000;

// Config

/** A slip between per-token and per-million prices is a factor of a million; real discounts and mark-ups are far smaller. */
export const UNUSUAL_PRICE_RATIO = 500;
/** USD per million tokens. Every price in the catalogue lies well inside this range. */
export const USUAL_PRICES = { least: 0.001, most: 5000 };

// Caches

/** Agents choose model names, so the names remembered must be limited. */
export const MAX_CACHED_ROUTES = 1000;
/** About 8 MB. A forgotten size only widens a hold. */
export const MAX_HISTORY_SIZES = 50_000;
