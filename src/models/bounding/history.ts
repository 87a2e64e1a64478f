import { sha256Hex } from "../../core/hash.js";
import { MAX_HISTORY_SIZES } from "../allowances.js";
import type { Route } from "../routing/route.js";

/**
 * The token sizes of things that a provider remembers and a later request can refer to: stored
 * responses, their items, and encrypted reasoning. Only digests are kept, and the oldest go first.
 */
export class HistorySizes {
  readonly #generationSize: number;
  #recent = new Map<string, number>();
  #older = new Map<string, number>();

  constructor(capacity = MAX_HISTORY_SIZES) {
    this.#generationSize = capacity / 2;
  }

  /** Takes both straight from a reply, and ignores what is not a reference and a size. */
  record(route: Route, reference: unknown, tokens: number | undefined): void {
    if (typeof reference !== "string" || tokens === undefined || !Number.isSafeInteger(tokens)) return;
    this.#keep(keyOf(route, reference), tokens);
  }

  tokensOf(route: Route, reference: string): number | undefined {
    const key = keyOf(route, reference);
    const tokens = this.#recent.get(key) ?? this.#older.get(key);
    if (tokens !== undefined) this.#keep(key, tokens);
    return tokens;
  }

  #keep(key: string, tokens: number): void {
    // A server that repeats an id must not shrink what is held for it.
    this.#recent.set(key, Math.max(tokens, this.#recent.get(key) ?? this.#older.get(key) ?? 0));
    if (this.#recent.size >= this.#generationSize) [this.#older, this.#recent] = [this.#recent, new Map()];
  }
}

/** Models count the same history differently, so a size holds for one model of one provider. */
function keyOf(route: Route, reference: string): string {
  return sha256Hex(`${route.provider}\n${route.model}\n${reference}`);
}
