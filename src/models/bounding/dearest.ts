import { Refusal } from "../../core/refusal.js";
import type { Prices } from "../pricing/prices.js";
import { dearer, dearerCard, FEES, INPUT_KINDS, type Rate, type TokenKind } from "../pricing/rates.js";
import type { Route } from "../routing/route.js";
import type { Demand, ServerTool } from "./demand.js";

/** Tiers that never cost more than the standard one, so that a model needs no price for them. */
const NO_PREMIUM = ["flex", "scale"];
const ORDINARY_INPUT: readonly TokenKind[] = ["input", "cache_read", "cache_write"];
/** A model with a price for images draws them unasked. */
const ORDINARY_OUTPUT: readonly TokenKind[] = ["output", "reasoning", "image_output"];
const FREE: Rate = { value: 0n, text: "0" };

export interface DearestRates {
  input: Rate;
  output: Rate;
}

/** The tiers that could apply to a call on this route. Refuses a premium that is asked for and has no price. */
export function possibleTiers(route: Route, prices: Prices, asked: string[], open: string[]): string[] {
  const unpriced = asked.find((tier) => !prices.hasTier(tier) && !NO_PREMIUM.includes(tier));
  if (unpriced) throw missingPrice(route, `the ${unpriced} tier`, `tiers: { ${unpriced}: MULTIPLE }`);
  return [...asked, ...open.filter((tier) => route.accountTiers.includes(tier))].filter((tier) => prices.hasTier(tier));
}

/** The most that any input token and any output token of the call can cost. */
export function dearestRates(
  route: Route,
  lists: readonly Prices[],
  demand: Demand,
  tiers: string[],
  inputTokens: number,
): DearestRates {
  const card = lists.map((prices) => prices.dearestCard(tiers)).reduce(dearerCard);
  const rates = inputTokens > card.longAbove ? card.long : card.base;
  const unpriced = demand.generates && !rates.output ? "output" : demand.needs.find((kind) => !rates[kind]);
  if (unpriced) throw missingPrice(route, unpriced.replaceAll("_", " "), `${unpriced}: USD_PER_MILLION_TOKENS`);

  let [input, output] = [FREE, FREE];
  for (const kind of ORDINARY_INPUT) input = dearer(input, rates[kind]) ?? input;
  for (const kind of ORDINARY_OUTPUT) output = dearer(output, rates[kind]) ?? output;
  for (const kind of [...demand.needs, ...demand.mayUse]) {
    if (kind === "audio_input") input = dearer(input, rates.audio_cache_read) ?? input;
    if (INPUT_KINDS.some((it) => it === kind)) input = dearer(input, rates[kind]) ?? input;
    else output = dearer(output, rates[kind]) ?? output;
  }
  return { input, output };
}

export function dearestFee(route: Route, lists: readonly Prices[], fees: ServerTool["fees"]): Rate {
  let dearest = FREE;
  for (const name of fees === "any" ? FEES : fees) {
    const fee = lists.map((prices) => prices.fees[name]).reduce(dearer);
    const key = name === "web_search_preview" ? "web_search" : name;
    if (!fee && fees !== "any") throw missingPrice(route, key.replace("_", " "), `${key}: USD_PER_CALL`);
    dearest = dearer(dearest, fee) ?? dearest;
  }
  return dearest;
}

function missingPrice(route: Route, what: string, setting: string): Refusal {
  return new Refusal(
    "unpriced",
    `Model "${route.name}" has no price for ${what}, which this request asks for. ` +
      `Leave that out, or give the model a price in chio.yaml that includes ${setting}.`,
  );
}
