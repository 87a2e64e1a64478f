import type { JsonObject } from "../core/json.js";
import { CLOCK_SLACK_SECONDS, MAX_AMOUNT_UNITS } from "../core/limits.js";
import { CURRENCY, UNITS_PER_DOLLAR } from "../core/money.js";
import type { Price } from "./adapter.js";
import { connectNetwork, loadViem } from "./evm.js";
import type { PaymentPolicy, RateSettings } from "./settings.js";

/** Advisory: it tells people how a rate is doing, and admits nothing. */
export type PairHealthStatus = "healthy" | "fallback_active" | "degraded_grace" | "paused" | "tripped" | "unavailable";

/** A currency against the US dollar. It has a rate exactly when it is fit to convert by. */
export type PairHealth = {
  base: string;
  quote: string;
  status: PairHealthStatus;
  source?: "fixed" | "feed";
  rate_numerator?: string;
  rate_denominator?: string;
  feed_address?: string;
  round_id?: string;
  updated_at?: number;
};

/** It has `units` and `worstUnits`, or else a `problem`. */
export interface Conversion {
  units?: number;
  /** With the margin for a rate that can move before the call ends. */
  worstUnits?: number;
  problem?: string;
  /** Absent for a price in US dollars. */
  evidence?: JsonObject;
}

type Fraction = readonly [numerator: bigint, denominator: bigint];
type Round = { rate: Fraction; id: string; updatedAt: number };

const BASIS_POINTS = 10_000n;
const FEED = [
  "function decimals() view returns (uint8)",
  "function latestRoundData() view returns (uint80, int256, uint256, uint256, uint80)",
] as const;

/** Puts prices in US dollars by exact fractions, rounding up once. */
export class Rates {
  readonly #policy: () => PaymentPolicy;

  constructor(policy: () => PaymentPolicy) {
    this.#policy = policy;
  }

  /** Never rejects. */
  async convert(price: Price): Promise<Conversion> {
    if (price.currency === CURRENCY) return bounded(price, [1n, 1n], 0);
    const settings = this.#policy().settings.rates[price.currency];
    const health = await this.health(price.currency);
    const evidence = { ...health, original_amount: price.amount, original_decimals: price.decimals };
    if (!health.rate_numerator || !health.rate_denominator) {
      const problem = settings ? `its rate is ${health.status}` : `payments.rates has no ${price.currency}`;
      return { problem, evidence };
    }
    const rate = [BigInt(health.rate_numerator), BigInt(health.rate_denominator)] as const;
    const converted = bounded(price, rate, settings?.feed ? settings.margin : 0);
    return { ...converted, evidence: { ...evidence, converted_units: converted.units } };
  }

  async health(currency: string): Promise<PairHealth> {
    const settings = this.#policy().settings.rates[currency];
    const pair = { base: currency, quote: CURRENCY };
    if (!settings) return { ...pair, status: "unavailable" };
    const round = settings.paused ? undefined : await this.#latestRound(settings).catch(() => undefined);
    return { ...pair, ...judge(settings, round, Date.now()) };
  }

  async #latestRound({ feed: address, network }: RateSettings): Promise<Round | undefined> {
    if (!address || !network) return undefined;
    const { client } = await connectNetwork(network, this.#policy().network(network));
    const abi = (await loadViem()).parseAbi(FEED);
    const [decimals, [id, answer, , updatedAt]] = await Promise.all([
      client.readContract({ address, abi, functionName: "decimals" }),
      client.readContract({ address, abi, functionName: "latestRoundData" }),
    ]);
    if (answer <= 0n) return undefined;
    return { rate: [answer, 10n ** BigInt(decimals)], id: String(id), updatedAt: Number(updatedAt) };
  }
}

function judge(settings: RateSettings, round: Round | undefined, nowMs: number): Omit<PairHealth, "base" | "quote"> {
  if (settings.paused) return { status: "paused" };
  const fixed = settings.rate === undefined ? undefined : fractionOf(settings.rate);
  const seen = { feed_address: settings.feed, round_id: round?.id, updated_at: round?.updatedAt };
  const ageMs = round ? nowMs - round.updatedAt * 1000 : Number.POSITIVE_INFINITY;
  if (round && ageMs >= -CLOCK_SLACK_SECONDS * 1000 && ageMs <= settings.max_age + settings.grace) {
    if (fixed && strays(round.rate, fixed, settings.max_deviation)) return { ...seen, status: "tripped" };
    const status = ageMs <= settings.max_age ? "healthy" : "degraded_grace";
    return { ...seen, status, source: "feed", ...spelt(round.rate) };
  }
  if (!fixed) return { ...seen, status: "unavailable" };
  return { ...seen, status: settings.feed ? "fallback_active" : "healthy", source: "fixed", ...spelt(fixed) };
}

function strays([a, b]: Fraction, [c, d]: Fraction, basisPoints: number): boolean {
  const gap = a * d - c * b;
  return (gap < 0n ? -gap : gap) * BASIS_POINTS > c * b * BigInt(basisPoints);
}

function spelt([numerator, denominator]: Fraction) {
  return { rate_numerator: String(numerator), rate_denominator: String(denominator) };
}

/** Reads a plain decimal such as `1.0825`. */
export function fractionOf(decimal: string): Fraction {
  const [whole = "", fraction = ""] = decimal.split(".");
  return [BigInt(whole + fraction), 10n ** BigInt(fraction.length)];
}

function bounded({ amount, decimals }: Price, [numerator, denominator]: Fraction, margin: number): Conversion {
  const roundedUp = (basisPoints: bigint) => {
    const divisor = denominator * 10n ** BigInt(decimals) * BASIS_POINTS;
    return Number((BigInt(amount) * numerator * BigInt(UNITS_PER_DOLLAR) * basisPoints + divisor - 1n) / divisor);
  };
  const worstUnits = roundedUp(BASIS_POINTS + BigInt(margin));
  if (worstUnits > MAX_AMOUNT_UNITS) return { problem: "it is above the largest amount" };
  return { units: roundedUp(BASIS_POINTS), worstUnits };
}
