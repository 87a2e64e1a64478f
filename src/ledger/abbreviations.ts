import { splitAbbreviation, theOnly } from "./history.js";
import type { Query } from "./store.js";

/** The start of an id of one kind, or an id as `describe()` abbreviates it. A call's ids differ only in their tags. */
export class Abbreviation {
  readonly #start: string;
  readonly #suffix: string;

  constructor(
    tag: string,
    private readonly typed: string,
  ) {
    const { prefix, suffix } = splitAbbreviation(typed);
    this.#start = `${tag}-${prefix.replace(/^(hold|rcpt|req|apr|alloc|work|lst)-/, "")}`;
    this.#suffix = suffix;
  }

  /** What `Books.select` takes to find the matches by an index. A limit is only for a caller that passes over none. */
  in(column: string, limit = Number.MAX_SAFE_INTEGER): [condition: string, ...Query["params"]] {
    const condition = `${column} >= ? AND ${column} < ? AND ${column} LIKE ? ORDER BY ${column} LIMIT ?`;
    return [condition, this.#start, `${this.#start}~`, `%${this.#suffix}`, limit];
  }

  /** The one item that it means, or a message that says why there is none. */
  among<Item extends { id: string }>(items: Item[], kind: string): Item {
    const matches = items.filter(({ id }) => id.startsWith(this.#start) && id.endsWith(this.#suffix));
    return theOnly(matches, kind, this.typed, ({ id }) => id);
  }
}
