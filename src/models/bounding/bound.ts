import { Refusal } from "../../core/refusal.js";
import { COUNT_MARGIN, MAX_SERVER_TOOLS, MAX_TOOL_USES, PREAMBLE_TOKENS } from "../allowances.js";
import { feeUnits } from "../pricing/cost.js";
import { type Decimal, roundUp } from "../pricing/decimal.js";
import type { Rate } from "../pricing/rates.js";
import type { Route } from "../routing/route.js";
import { type DearestRates, dearestFee, dearestRates, possibleTiers } from "./dearest.js";
import { type Demand, type OtherModel, type Terms, thinkingBudgetOf, usesOf } from "./demand.js";

/** The most that one model can use over all its passes. A count is Infinity where nothing limits it. */
export interface Run {
  route: Route;
  tiers: string[];
  passes: number;
  inputTokens: number;
  outputTokens: number;
  rates: DearestRates;
}

export interface Bound {
  units: number;
  called: Run;
  /** Advisors and fallbacks. */
  others: Run[];
  feeUnits: number;
  unbounded: string | undefined;
}

/** The most that a request can cost under these terms. */
export function boundOf(demand: Demand, route: Route, terms: Terms, nowMs: number): Bound {
  return new Bounder(demand, route, terms, nowMs).bound();
}

/** The most output that one pass can have for one choice. */
export function capOf(route: Route, cap: number | undefined): number {
  return cap ?? route.maxOutput?.tokens ?? route.contextWindow?.tokens ?? Infinity;
}

class Bounder {
  readonly #demand: Demand;
  readonly #route: Route;
  readonly #terms: Terms;
  readonly #nowMs: number;
  readonly #advice: Run[] = [];
  #fees: Decimal = 0n;

  constructor(demand: Demand, route: Route, terms: Terms, nowMs: number) {
    this.#demand = demand;
    this.#route = route;
    this.#terms = terms;
    this.#nowMs = nowMs;
  }

  bound(): Bound {
    const demand = this.#demand;
    refuseExcess(demand);
    const cap = this.#terms.cap ?? demand.cap;
    const called = this.#attempt(this.#route, cap, demand.tiers);
    const fallbacks = demand.fallbacks.map((it) => this.#attempt(this.#routeOf(it), it.cap ?? cap, it.tiers));
    const others = [...fallbacks, ...this.#advice];
    let total = this.#fees;
    let unbounded = demand.unbounded;
    for (const run of [called, ...others]) {
      unbounded ??= missingLimit(run, demand);
      total += priceOf(run.inputTokens, run.rates.input, demand.inputTokens);
      total += priceOf(run.outputTokens, run.rates.output, 0);
    }
    return { units: roundUp(total), called, others, feeUnits: roundUp(this.#fees), unbounded };
  }

  /** One model's attempt at the request: a first pass, another after each use of a tool, and any compactions. */
  #attempt(route: Route, cap: number | undefined, asked: string[]): Run {
    const demand = this.#demand;
    const window = this.#windowOf(route);
    const reply = this.#replyTokens(route, cap);
    const summary = demand.compacts ? Math.max(reply, route.maxOutput?.tokens ?? 0) : 0;
    const uses = demand.tools.reduce((sum, tool) => sum + usesOf(tool.uses, this.#terms), 0);
    const result = demand.tools.reduce((most, tool) => Math.max(most, tool.resultTokens), 0);
    const shared = demand.capIsShared && cap !== undefined;

    let context = Math.min(window, this.#firstInput());
    let inputTokens = 0;
    for (let pass = 0; pass <= uses; pass++) {
      if (pass > 0) context = Math.min(window, context + result + (shared && pass > 1 ? 0 : reply));
      if (demand.compacts) {
        inputTokens += context;
        context = Math.min(window, context + summary);
      }
      inputTokens += context;
    }
    this.#addTools(route, context + reply);
    const outputTokens = reply * (shared ? 1 : uses + 1) + summary * (uses + 1);
    return this.#run(route, asked, (uses + 1) * (demand.compacts ? 2 : 1), inputTokens, outputTokens);
  }

  #addTools(route: Route, contextTokens: number): void {
    for (const { uses: limit, fees, advisor } of this.#demand.tools) {
      const uses = usesOf(limit, this.#terms);
      this.#fees += feeUnits(dearestFee(this.#route, this.#route.pricesFrom(this.#nowMs), fees), uses);
      if (!advisor || uses === 0) continue;
      const adviser = this.#routeOf(advisor);
      const input = Math.min(this.#windowOf(adviser), Math.min(this.#windowOf(route), contextTokens) + PREAMBLE_TOKENS);
      this.#advice.push(this.#run(adviser, advisor.tiers, uses, input * uses, capOf(adviser, advisor.cap) * uses));
    }
  }

  #run(route: Route, asked: string[], passes: number, inputTokens: number, outputTokens: number): Run {
    const { openTiers } = this.#demand;
    const open = this.#terms.standardTier ? openTiers.filter((tier) => tier !== "priority") : openTiers;
    const tiers = possibleTiers(route, route.pricesAt(this.#nowMs), asked, open);
    // Some replies report only the sum of their passes, so the sum decides whether long-context rates can apply.
    const rates = dearestRates(route, route.pricesFrom(this.#nowMs), this.#demand, tiers, inputTokens);
    return { route, tiers, passes, inputTokens, outputTokens, rates };
  }

  #firstInput(): number {
    const { fillsWindow, inputTokens, historyTokens } = this.#demand;
    const { countedTokens = Infinity } = this.#terms;
    const counted = Math.ceil(countedTokens * (1 + COUNT_MARGIN.share)) + COUNT_MARGIN.tokens;
    if (fillsWindow) return counted;
    // A count above the usual bound proves that bound wrong for this request.
    const usual = inputTokens + historyTokens;
    return countedTokens > usual && countedTokens < Infinity ? counted : Math.min(usual, counted);
  }

  #replyTokens(route: Route, cap: number | undefined): number {
    const demand = this.#demand;
    if (!demand.generates) return 0;
    const thinking = demand.thinking?.beyondCap ? thinkingBudgetOf(demand, this.#terms) : 0;
    return (capOf(route, cap) + thinking + demand.extraOutputTokens) * demand.choices;
  }

  #windowOf(route: Route): number {
    return Math.max(route.contextWindow?.tokens ?? Infinity, this.#demand.leastWindow) * this.#demand.windows;
  }

  #routeOf({ model }: OtherModel): Route {
    const route = this.#route.sibling(model);
    if (route) return route;
    throw new Refusal(
      "unpriced",
      `This request can also run model "${model}", which has no price. Add it under models in chio.yaml, ` +
        `with provider: ${this.#route.provider} and price: { input: …, output: … }.`,
    );
  }
}

/** Where a count has no limit, only the part that is known to be needed is priced. */
function priceOf(tokens: number, rate: Rate, knownTokens: number): Decimal {
  return rate.value * BigInt(tokens === Infinity ? knownTokens : tokens);
}

function missingLimit({ route, inputTokens, outputTokens, rates }: Run, demand: Demand): string | undefined {
  const model = `model "${route.name}"`;
  if (route.searchesByItself) return `No bound exists for the cost of ${model}, which searches by itself. Use another.`;
  if (outputTokens === Infinity && rates.output.value > 0n) {
    return `The request has no output cap, and ${model} has no known limit. Send a cap, or set max_output_tokens for the model in chio.yaml.`;
  }
  if (inputTokens === Infinity && rates.input.value > 0n) {
    return `Only the context window bounds ${demand.fillsWindow ?? "server tools"}, and ${model} has none. Set context_window for it in chio.yaml.`;
  }
  return undefined;
}

function refuseExcess({ tools, fallbacks }: Demand): void {
  if (tools.length + fallbacks.length > MAX_SERVER_TOOLS) {
    throw new Refusal("unboundable", `A request may have ${MAX_SERVER_TOOLS} server tools and fallbacks at most.`);
  }
  if (tools.some(({ uses = 0 }) => uses > MAX_TOOL_USES)) {
    throw new Refusal("unboundable", `A server tool may be allowed ${MAX_TOOL_USES} uses at most. Lower its limit.`);
  }
}
