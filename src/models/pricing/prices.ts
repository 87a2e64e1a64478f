import { type Decimal, decimal } from "./decimal.js";
import {
  dearerCard,
  FEES,
  type Fee,
  type Rate,
  type RateCard,
  rateOf,
  readCard,
  scaleCard,
  type WrittenCard,
} from "./rates.js";

/** A model's prices as the config or the catalogue writes them. Fees are USD per call. */
export interface PriceSheet extends WrittenCard, Partial<Record<Fee, number | string>> {
  /** Multipliers of every token rate, by the name of a service tier, speed or region. They stack. */
  tiers?: Record<string, number | string>;
  /** Tiers that have rates of their own. */
  tier_cards?: Record<string, WrittenCard>;
}

/** A price sheet made exact, with each combination of tiers worked out once. */
export class Prices {
  readonly fees: Partial<Record<Fee, Rate>> = {};
  readonly #standard: RateCard;
  readonly #factors: Map<string, Decimal>;
  readonly #tierCards: Map<string, RateCard>;
  readonly #cards = new Map<string, RateCard>();
  readonly #dearestCards = new Map<string, RateCard>();

  constructor(sheet: PriceSheet, paidWrites: boolean) {
    const { tiers = {}, tier_cards = {} } = sheet;
    this.#standard = readCard(sheet, paidWrites);
    this.#factors = new Map(Object.entries(tiers).map(([tier, factor]) => [tier, decimal(factor)]));
    this.#tierCards = new Map(Object.entries(tier_cards).map(([tier, card]) => [tier, readCard(card, paidWrites)]));
    for (const fee of FEES) {
      const written = sheet[fee] ?? (fee === "web_search_preview" ? sheet.web_search : undefined);
      if (written !== undefined) this.fees[fee] = rateOf(decimal(written));
    }
  }

  get tiers(): string[] {
    return [...this.#tierCards.keys(), ...this.#factors.keys()];
  }

  hasTier(tier: string): boolean {
    return this.#factors.has(tier) || this.#tierCards.has(tier);
  }

  /** The rates when all these tiers apply. Pass only tiers that `hasTier`, which keeps the memo small. */
  card(tiers: readonly string[]): RateCard {
    if (tiers.length === 0) return this.#standard;
    return memo(this.#cards, tiers.join(), () => {
      const own = tiers.map((tier) => this.#tierCards.get(tier)).find((card) => card !== undefined);
      return tiers.flatMap((tier) => this.#factors.get(tier) ?? []).reduce(scaleCard, own ?? this.#standard);
    });
  }

  /** The highest rates when any of these tiers may apply or not, since a provider can decline each. */
  dearestCard(tiers: readonly string[]): RateCard {
    return memo(this.#dearestCards, tiers.join(), () =>
      subsets(tiers).reduce((dearest, some) => dearerCard(dearest, this.card(some)), this.#standard),
    );
  }
}

function subsets(tiers: readonly string[]): string[][] {
  return tiers.reduce<string[][]>((found, tier) => found.flatMap((some) => [some, [...some, tier]]), [[]]);
}

function memo(cards: Map<string, RateCard>, key: string, make: () => RateCard): RateCard {
  const known = cards.get(key);
  if (known) return known;
  const made = make();
  cards.set(key, made);
  return made;
}
