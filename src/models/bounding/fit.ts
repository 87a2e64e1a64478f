import { UNIVERSAL_OUTPUT_CAP } from "../allowances.js";
import type { Route } from "../routing/route.js";
import { boundOf } from "./bound.js";
import { type Demand, type Terms, usesOf } from "./demand.js";

/** Searches for the terms that change a request least and still fit the money that is left. */
export class Fitter {
  readonly #demand: Demand;
  readonly #route: Route;
  readonly #roomUnits: number;
  readonly #nowMs: number;

  constructor(demand: Demand, route: Route, roomUnits: number, nowMs: number) {
    this.#demand = demand;
    this.#route = route;
    this.#roomUnits = roomUnits;
    this.#nowMs = nowMs;
  }

  fits(terms: Terms): boolean {
    return this.#unitsOf(terms) <= this.#roomUnits;
  }

  /** Gives up only what the client never asked for. The result is the leanest such terms if none fit. */
  withinRequest(terms: Terms): Terms {
    if (this.fits(terms)) return terms;
    const standard = { ...terms, standardTier: true };
    const leaner = this.#unitsOf(standard) < this.#unitsOf(terms) ? standard : terms;
    return this.#largest(1, leaner.toolUses, (toolUses) => ({ ...leaner, toolUses })) ?? { ...leaner, toolUses: 1 };
  }

  /** Lowers the client's limits on server tools, which leaves the answer its full length. */
  withFewerUses(terms: Terms): Terms | undefined {
    const most = Math.max(0, ...this.#demand.tools.map((tool) => usesOf(tool.uses, terms)));
    return this.#largest(1, most, (toolUses) => ({ ...terms, toolUses, limitsAllTools: true }));
  }

  withLowerCap(terms: Terms): Terms | undefined {
    const { generates, leastCap, cap } = this.#demand;
    const most = terms.cap ?? cap ?? this.#route.maxOutput?.tokens ?? UNIVERSAL_OUTPUT_CAP;
    return generates ? this.#largest(leastCap, most, (lower) => ({ ...terms, cap: lower })) : undefined;
  }

  /** Lowers whatever it must of the client's own limits. */
  beyondRequest(terms: Terms): Terms | undefined {
    return this.withFewerUses(terms) ?? this.withLowerCap({ ...terms, toolUses: 1, limitsAllTools: true });
  }

  /** A bound never falls as a limit rises, so the largest limit that fits can be found by halving. */
  #largest(least: number, most: number, termsFor: (limit: number) => Terms): Terms | undefined {
    if (least > most || !this.fits(termsFor(least))) return undefined;
    let [low, high] = [least, most];
    while (low < high) {
      const middle = low + Math.ceil((high - low) / 2);
      if (this.fits(termsFor(middle))) low = middle;
      else high = middle - 1;
    }
    return termsFor(low);
  }

  #unitsOf(terms: Terms): number {
    return boundOf(this.#demand, this.#route, terms, this.#nowMs).units;
  }
}
