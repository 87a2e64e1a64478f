import { formatMoney } from "../core/money.js";
import { type Factor, meanOf, NEUTRAL, rounded } from "./factors.js";
import { type Listing, revocationRate } from "./listing.js";
import type { Reputation } from "./reputation.js";

export interface Ranked {
  listing: Listing;
  score: number;
  reasons: Factor[];
}

/** A seller can inflate its volume by calling itself, so claims beyond this earn nothing more. */
const FULL_VOLUME = 10_000;

/** Whether every word is in the listing's names or description, whatever the case. */
export function matches({ tool_server, tool_name, seller, description }: Listing, search: string): boolean {
  const fold = (text: string) => text.normalize("NFKC").toLowerCase();
  const text = fold([`/tools/${tool_server}/${tool_name}`, seller, description].join(" "));
  return fold(search)
    .split(/\s+/)
    .every((word) => text.includes(word));
}

/**
 * Best first. What this kernel has seen of a seller outweighs all that the seller claims. What is
 * unknown counts as neutral: left out, it would put a stranger above a seller that has served well.
 */
export function rank(listings: Listing[], reputations: ReadonlyMap<string, Reputation>): Ranked[] {
  const cheapest = Math.min(...listings.map(({ price }) => price.units));
  return listings
    .map((listing) => {
      const reasons = [priceOf(listing, cheapest), experienceOf(reputations.get(listing.issuer)), ...claimsOf(listing)];
      return { listing, score: rounded(meanOf(reasons) ?? 0), reasons };
    })
    .sort((a, b) => b.score - a.score || (a.listing.id < b.listing.id ? -1 : 1));
}

function priceOf({ price: { units } }: Listing, cheapest: number): Factor {
  const isCheapest = units === cheapest;
  const comparison = isCheapest ? "the lowest here" : `against ${formatMoney(cheapest)} for the cheapest`;
  const value = isCheapest ? 1 : rounded(cheapest / units);
  return { name: "price", weight: 4, value, reason: `${formatMoney(units)} a call, ${comparison}` };
}

function experienceOf(reputation: Reputation | undefined): Factor {
  const known = reputation?.factors.filter(({ value }) => value !== undefined).map(({ reason }) => reason);
  const reason = known?.join("; ") || "this kernel has no receipts of the seller, so it counts as neutral";
  return { name: "reputation", weight: 4, value: reputation?.score ?? NEUTRAL, reason };
}

function claimsOf({ hint }: Listing): Factor[] {
  const rate = revocationRate(hint);
  const volume = rounded(Math.min(1, Math.log1p(hint.receipt_volume) / Math.log1p(FULL_VOLUME)));
  const revocations =
    rate === undefined
      ? { value: NEUTRAL, reason: "the seller claims no buyers, so it counts as neutral" }
      : {
          value: rounded(1 - rate),
          reason: `the seller claims ${hint.revoked_buyers} of ${hint.buyers} buyers revoked`,
        };
  return [
    { name: "volume", weight: 1, value: volume, reason: `the seller claims ${hint.receipt_volume} paid calls` },
    { name: "revocations", weight: 1, ...revocations },
  ];
}
