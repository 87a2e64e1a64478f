import { memberAt } from "../../../core/json.js";
import { OPENAI_IMAGE_TOKENS } from "../../allowances.js";
import type { Demand, Terms } from "../../bounding/demand.js";
import { count, optionalCount, type Usage } from "../../pricing/usage.js";
import type { Fields } from "../fields.js";
import type { CallFacts, Edit } from "../protocol.js";

/** What chat completions and Responses have in common. */

const STANDARD_TIERS = ["default", "standard", "on_demand"];
/** Members with which routers and proxies run other models or paid plug-ins. */
const REROUTING_MEMBERS = ["models", "fallbacks", "plugins", "preset", "search_parameters", "extra_body"];

export function describeOptions(body: Fields, demand: Demand): void {
  const tier = body.word("service_tier") ?? "auto";
  if (tier === "auto") demand.openTiers.push("priority");
  else demand.tiers.push(...tiersNamed(tier));
  for (const member of REROUTING_MEMBERS) if (body.has(member)) demand.addUnbounded(`"${member}"`);
}

export function tierEdits(terms: Terms): Edit[] {
  return terms.standardTier ? [{ member: "service_tier", value: "default" }] : [];
}

export function describeImage(url: unknown, demand: Demand): void {
  const inline = typeof url === "string" && url.startsWith("data:");
  // Some servers take a PDF or a video wherever they take an image.
  if (inline && !url.startsWith("data:image/")) demand.addUnsized("a file");
  else demand.addImage(OPENAI_IMAGE_TOKENS, inline ? url : undefined);
  // What a URL serves can change between the count and the call.
  if (!inline && url !== undefined) demand.countable = false;
}

/** The two protocols name the same counts differently. */
export interface UsageNames {
  input: string;
  inputDetails: string;
  output: string;
  outputDetails: string;
}

/** Here each total includes its details. A reply that names no tier is charged for the one that was asked. */
export function readUsage(reported: unknown, tier: unknown, names: UsageNames, { demand, route }: CallFacts): Usage {
  const detail = (details: string, name: string) => optionalCount(memberAt(reported, details, name));
  const input = count(memberAt(reported, names.input));
  // DeepSeek reports cache hits under a name of its own.
  const cached = optionalCount(
    memberAt(reported, names.inputDetails, "cached_tokens") ?? memberAt(reported, "prompt_cache_hit_tokens"),
  );
  const written = detail(names.inputDetails, "cache_write_tokens");
  const heard = detail(names.inputDetails, "audio_tokens");
  // Cached tokens can be audio too. Only the overlap that the totals prove is taken for cached audio.
  const heardCached = Math.max(0, Math.min(cached, heard, cached + written + heard - input));
  // Some compatible servers leave reasoning out of the output, and show it only in the total.
  const total = optionalCount(memberAt(reported, "total_tokens"));
  const output = Math.max(count(memberAt(reported, names.output)), total - input);
  const spoken = detail(names.outputDetails, "audio_tokens");
  const drawn = detail(names.outputDetails, "image_tokens");
  const reasoning = Math.min(detail(names.outputDetails, "reasoning_tokens"), Math.max(0, output - spoken - drawn));
  // These replies do not say for how long the cache was written.
  const forAnHour = demand.mayUse.includes("cache_write_1h");
  const tokens = {
    input: input - cached - written - heard + heardCached,
    cache_read: cached - heardCached,
    cache_write: forAnHour ? 0 : written,
    cache_write_1h: forAnHour ? written : 0,
    audio_input: heard - heardCached,
    audio_cache_read: heardCached,
    output: output - reasoning - spoken - drawn,
    reasoning,
    audio_output: spoken,
    image_output: drawn,
  };
  const billed = route.reportsCost ? memberAt(reported, "cost") : undefined;
  return {
    passes: [{ tokens }],
    tiers: typeof tier === "string" && tier !== "auto" ? tiersNamed(tier) : demand.tiers,
    billedUsd: typeof billed === "number" ? billed : undefined,
  };
}

function tiersNamed(tier: string): string[] {
  return STANDARD_TIERS.includes(tier) ? [] : [tier === "fast" ? "priority" : tier];
}
