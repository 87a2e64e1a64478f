import type { PriceSheet } from "../pricing/prices.js";
import { FEES, type Rates, TOKEN_KINDS, type WrittenRates } from "../pricing/rates.js";
import type { ProviderApi } from "../settings.js";
import type { Limit, Route } from "./route.js";

export interface ExplainedPrice {
  /** A kind of token or a tool, as the config names it. */
  item: string;
  usd: string;
  per: "million tokens" | "call";
  tier?: string;
  /** Set for a price that applies once a call's input is above this many tokens. */
  above?: number;
  /** `config`, the catalogue with its version, or `assumed`. */
  source: string;
}

export interface ModelExplanation {
  name: string;
  provider: string;
  api: ProviderApi;
  model: string;
  catalogue_entry: string | undefined;
  context_window: Limit | undefined;
  max_output_tokens: Limit | undefined;
  prices: ExplainedPrice[];
}

export function explainRoute(route: Route, nowMs: number): ModelExplanation {
  const prices = route.pricesAt(nowMs);
  const stated = route.statedSheet(nowMs);
  const fees = FEES.flatMap((item): ExplainedPrice[] => {
    const fee = prices.fees[item];
    return fee ? [{ item, usd: fee.text, per: "call", source: sourceOf(route, stated[item]) }] : [];
  });
  return {
    name: route.name,
    provider: route.provider,
    api: route.api,
    model: route.model,
    catalogue_entry: route.catalogueId,
    context_window: route.contextWindow,
    max_output_tokens: route.maxOutput,
    prices: [...[undefined, ...prices.tiers].flatMap((tier) => explainTier(route, stated, tier, nowMs)), ...fees],
  };
}

function explainTier(route: Route, stated: PriceSheet, tier: string | undefined, nowMs: number): ExplainedPrice[] {
  const { base, long, longAbove } = route.pricesAt(nowMs).card(tier ? [tier] : []);
  const written = tier === undefined || stated.tiers?.[tier] !== undefined ? stated : stated.tier_cards?.[tier];
  const rows = (rates: Rates, from: WrittenRates | undefined, above?: number) =>
    TOKEN_KINDS.flatMap((item): ExplainedPrice[] => {
      const usd = rates[item]?.text;
      return usd ? [{ item, usd, per: "million tokens", tier, above, source: sourceOf(route, from?.[item]) }] : [];
    });
  return [...rows(base, written), ...(longAbove === Infinity ? [] : rows(long, written?.long_context, longAbove))];
}

function sourceOf(route: Route, written: unknown): string {
  return written === undefined ? "assumed" : route.priceSource;
}
