import type { Reputation } from "./reputation.js";

/** One tier of an issuance policy: a ceiling in units, and the least that a counterparty must have to get it. */
export interface Tier {
  ceiling: number;
  score?: number;
  calls?: number;
  days?: number;
}

/** Of the tiers whose every condition is met, the one with the highest ceiling. An unknown score meets no `score`. */
export function tierFor(tiers: Record<string, Tier>, reputation: Reputation): (Tier & { name: string }) | undefined {
  const { score = -1, paid_calls, active_days } = reputation;
  return Object.entries(tiers)
    .map(([name, tier]) => ({ name, ...tier }))
    .filter((tier) => score >= (tier.score ?? -1) && paid_calls >= (tier.calls ?? 0) && active_days >= (tier.days ?? 0))
    .sort((a, b) => b.ceiling - a.ceiling)[0];
}
