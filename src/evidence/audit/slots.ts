import { contains, type Window } from "../../ledger/windows.js";

export interface Totals {
  spent: number;
  held: number;
  granted: number;
  unheld: number;
  /** The size of the log when the newest hold among these was taken. */
  heldAfter: number;
}

export function nothing(): Totals {
  return { spent: 0, held: 0, granted: 0, unheld: 0, heldAfter: 0 };
}

export function merge(totals: Totals, more: Totals): Totals {
  totals.spent += more.spent;
  totals.held += more.held;
  totals.granted += more.granted;
  totals.unheld += more.unheld;
  totals.heldAfter = Math.max(totals.heldAfter, more.heldAfter);
  return totals;
}

/** A slot's start, and its five totals. */
const WIDTH = 6;
type Cells = [number, number, number, number, number];

/**
 * One budget's totals by quarter hour, oldest first. They are most of an audit's memory, so they lie
 * in one array of numbers, which takes half the room of objects and leaves no garbage as they come and go.
 */
export class Slots {
  readonly #cells: number[] = [];

  count(startMs: number, change: Totals): void {
    let after = this.#cells.length;
    while (after > 0 && this.#startAt(after - WIDTH) > startMs) after -= WIDTH;
    if (after > 0 && this.#startAt(after - WIDTH) === startMs)
      this.#replace(after - WIDTH, after, startMs, merge(this.#totalsAt(after - WIDTH), change));
    else this.#replace(after, after, startMs, change);
  }

  totalIn(window: Window): Totals {
    const totals = nothing();
    for (let at = 0; at < this.#cells.length; at += WIDTH)
      if (contains(window, this.#startAt(at))) merge(totals, this.#totalsAt(at));
    return totals;
  }

  /** Makes all that start earlier into one, at the very start of time. */
  foldBefore(startMs: number): void {
    const totals = nothing();
    let end = 0;
    for (; end < this.#cells.length && this.#startAt(end) < startMs; end += WIDTH) merge(totals, this.#totalsAt(end));
    if (end > 0) this.#replace(0, end, 0, totals);
  }

  #startAt(at: number): number {
    return this.#cells[at] as number;
  }

  #totalsAt(at: number): Totals {
    const [spent, held, granted, unheld, heldAfter] = this.#cells.slice(at + 1, at + WIDTH) as Cells;
    return { spent, held, granted, unheld, heldAfter };
  }

  #replace(from: number, to: number, startMs: number, { spent, held, granted, unheld, heldAfter }: Totals): void {
    this.#cells.splice(from, to - from, startMs, spent, held, granted, unheld, heldAfter);
  }
}
