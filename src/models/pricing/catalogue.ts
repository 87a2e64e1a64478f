import { createRequire } from "node:module";
import { calcPrice, findProvider, type MatchLogic, type ModelInfo, type ModelPrice } from "@pydantic/genai-prices";
import { DEFAULT_URLS, type ProviderSettings } from "../settings.js";
import { PRICE_PLACES } from "./decimal.js";
import type { PriceSheet } from "./prices.js";
import type { Fee, TokenKind, WrittenCard, WrittenRates } from "./rates.js";

const load = createRequire(import.meta.url);
// The package does not export its manifest, which lies beside the folder of its entry point.
const manifest: { version: string } = load(
  load.resolve("@pydantic/genai-prices").replace(/dist.index\.cjs$/, "package.json"),
);

/** Names the catalogue on receipts. */
export const CATALOGUE_SOURCE = `genai-prices ${manifest.version}`;

export interface CatalogueEntry {
  /** The provider whose list this is. */
  vendor: string;
  id: string;
  contextWindow: number | undefined;
  /** Whether the prices depend on the date or the time of day. */
  timed: boolean;
  sheetAt(timeMs: number): PriceSheet;
}

const TOKEN_KEYS: Record<string, TokenKind> = {
  input_mtok: "input",
  output_mtok: "output",
  cache_read_mtok: "cache_read",
  cache_write_mtok: "cache_write",
  cache_write_1h_mtok: "cache_write_1h",
  input_audio_mtok: "audio_input",
  cache_audio_read_mtok: "audio_cache_read",
  output_audio_mtok: "audio_output",
  output_image_mtok: "image_output",
  output_reasoning_mtok: "reasoning",
};
const FEE_KEYS: Record<string, Fee> = { web_searches_kcount: "web_search", storage_searches_kcount: "file_search" };
const SNAPSHOT_SUFFIX = /(-preview)?([-@](20\d{6}|20\d\d-\d\d-\d\d|\d\d-\d\d|\d\d-20\d\d|0\d\d|latest))?$/;

/** The vendor that a provider's settings name or that its URL gives away. A proxy or a local server has none. */
export function recognisedVendor({ api, url = DEFAULT_URLS[api], catalogue }: ProviderSettings): string | undefined {
  return catalogue ?? findProvider({ providerApiUrl: url })?.id;
}

/** Whose list prices a provider is taken to charge: an unrecognised URL stands in for its API's own vendor. */
export function vendorOf(provider: ProviderSettings): string {
  return recognisedVendor(provider) ?? (provider.api === "gemini" ? "google" : provider.api);
}

export function isVendor(vendor: string): boolean {
  return findProvider({ providerId: vendor })?.id === vendor;
}

export function catalogueNames(vendor: string): string[] {
  return findProvider({ providerId: vendor })?.models.map((model) => model.id) ?? [];
}

/** A model's name without its date or `-latest`. */
export function withoutSnapshot(name: string): string {
  return name.replace(SNAPSHOT_SUFFIX, "");
}

/** Undefined unless the catalogue knows this very model, and prices it only in ways that usage reports show. */
export function findInCatalogue(vendor: string, name: string): CatalogueEntry | undefined {
  const found = isVendor(vendor) ? calcPrice({}, name, { providerId: vendor }) : null;
  if (!found || !isNamedExactly(found.model, name)) return undefined;
  const { model } = found;
  const lists = Array.isArray(model.prices) ? model.prices.map(({ prices }) => prices) : [model.prices];
  // The catalogue writes "free" and "not known" alike, as an empty list.
  const free = name.endsWith(":free") && lists.every((list) => Object.keys(list).length === 0);
  if (!free && !lists.every(isMeterable)) return undefined;
  return {
    vendor,
    id: model.id,
    contextWindow: model.context_window,
    timed: lists.length > 1 || (model.price_variants ?? []).some((variant) => variant.when.service_tier),
    sheetAt: (timeMs) => (free ? { input: 0, output: 0 } : sheetAt(vendor, name, model, new Date(timeMs))),
  };
}

/**
 * The catalogue matches by prefix and by substring, which would price a new `-pro` as its cheaper
 * namesake. A name counts only if it is a listed spelling, or a dated snapshot of one.
 */
function isNamedExactly(model: ModelInfo, name: string): boolean {
  const spellings = [model.id, ...spellingsOf(model.match)];
  return spellings.includes(name) || spellings.includes(withoutSnapshot(name));
}

function spellingsOf(match: MatchLogic): string[] {
  if ("or" in match) return match.or.flatMap(spellingsOf);
  if ("and" in match) return match.and.flatMap(spellingsOf);
  return "regex" in match ? [] : Object.values(match);
}

function isMeterable(list: ModelPrice): boolean {
  const readable = ([key, price]: [string, ModelPrice[string]]) =>
    typeof price === "object" ? key in TOKEN_KEYS && price.tiers.length === 1 : key in TOKEN_KEYS || key in FEE_KEYS;
  return list.input_mtok !== undefined && Object.entries(list).every(readable);
}

function sheetAt(vendor: string, name: string, model: ModelInfo, timestamp: Date): PriceSheet {
  const listFor = (priceContext: Record<string, string>) =>
    calcPrice({}, name, { providerId: vendor, timestamp, priceContext })?.model_price ?? {};
  const standard = listFor({});
  const tiers = (model.price_variants ?? []).flatMap(({ when }) => when.service_tier ?? []);
  // OpenAI's `fast` is another name for `priority`.
  const distinct = tiers.filter((tier) => tier !== "default" && tier !== "fast");
  const sheet: PriceSheet = {
    ...cardOf(standard),
    tier_cards: Object.fromEntries(distinct.map((tier) => [tier, cardOf(listFor({ service_tier: tier }))])),
  };
  for (const [key, fee] of Object.entries(FEE_KEYS)) {
    const perThousand = standard[key];
    if (typeof perThousand === "number") sheet[fee] = exact(perThousand / 1000);
  }
  return sheet;
}

function cardOf(list: ModelPrice): WrittenCard {
  const base: WrittenRates = {};
  const long: WrittenRates = {};
  let above = Infinity;
  for (const [key, kind] of Object.entries(TOKEN_KEYS)) {
    const price = list[key];
    if (price === undefined) continue;
    const step = typeof price === "number" ? undefined : price.tiers[0];
    base[kind] = exact(typeof price === "number" ? price : price.base);
    long[kind] = step ? exact(step.price) : base[kind];
    above = Math.min(above, step?.start ?? Infinity);
  }
  return above === Infinity ? base : { ...base, long_context: { ...long, above } };
}

/** Drops the noise of binary floating point from a listed price. */
function exact(price: number): string {
  return price.toFixed(PRICE_PLACES);
}
