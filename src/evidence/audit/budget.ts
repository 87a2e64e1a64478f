import { contains, DAY_MS, labelOf, slotStart, type Window } from "../../ledger/windows.js";
import type { BudgetTerms } from "../../receipts/metadata.js";
import { merge, nothing, Slots, type Totals } from "./slots.js";

export interface Amounts {
  spent: number;
  /** Held with no call in flight: for an unknown outcome, a caller-run call or an allocation. */
  held: number;
  granted: number;
}

/** One budget in one window, recomputed. Amounts are in millionths. */
export interface BudgetPosition {
  name: string;
  window: string;
  /** The last limit that applied to the window, with its top-ups. */
  limit: number;
  spent: number;
  held: number;
  /** The part of `spent` that was learned of after the effect, and that no hold covered. */
  unheld: number;
}

export interface Account extends Totals, Window {
  label: string;
  /** The terms under which the window was last named. */
  terms: BudgetTerms;
  /** The limit that admitted the newest hold, unless a change of period had put that hold in another window. */
  admittedUnder?: number;
}

/** A month, with room for the widest change of time zone. */
const LONGEST_WINDOW_MS = 33 * DAY_MS;

/** One budget's history. As in the ledger, amounts count by their time, so a change of period or zone loses none. */
export class Budget {
  readonly #terms: { position: number; atMs: number; terms: BudgetTerms }[] = [];
  readonly #slots = new Slots();
  readonly #accounts = new Map<string, Account>();
  /** Every account that ends after `#endedByMs`, which spares a search of the rest. */
  #recent: Account[] = [];
  #endedByMs = 0;
  #latestSlotMs = -1;
  #hasChangedPeriod = false;
  /** What can take a window past its limit with no call admitted: a cost that no hold covered, or a top-up taken back. */
  readonly #setbacks: { position: number; atMs: number; units: number }[] = [];

  setTerms(terms: BudgetTerms, position: number, atMs: number): void {
    const before = this.#terms.at(-1)?.terms ?? terms;
    this.#hasChangedPeriod ||= before.per !== terms.per || before.timezone !== terms.timezone;
    this.#terms.push({ position, atMs, terms });
  }

  /** The terms in force when the log had this size. */
  termsAt(size: number): BudgetTerms | undefined {
    return this.#terms.findLast(({ position }) => position <= size)?.terms;
  }

  /** The account of a window, if one has been opened under the same period and zone. */
  account(label: string, { per, timezone }: BudgetTerms): Account | undefined {
    const account = this.#accounts.get(label);
    return account && account.terms.per === per && account.terms.timezone === timezone ? account : undefined;
  }

  open(window: Window, terms: BudgetTerms): Account {
    const label = labelOf(window);
    const known = this.#accounts.get(label);
    if (known) return Object.assign(known, { terms });
    const past = window.startMs <= this.#latestSlotMs ? this.#slots.totalIn(window) : nothing();
    const account: Account = { ...past, ...window, label, terms };
    this.#accounts.set(label, account);
    this.#recent.push(account);
    return account;
  }

  /** Notes that the kernel admitted a hold in a window. */
  admit(account: Account, atMs: number, heldAfter: number, terms: BudgetTerms): void {
    this.#count(atMs, { spent: 0, held: 0, granted: 0, unheld: 0, heldAfter });
    for (const each of this.#accountsAt(atMs)) {
      if (heldAfter < each.heldAfter) continue;
      each.heldAfter = heldAfter;
      each.admittedUnder = each === account ? terms.limit_units : undefined;
    }
  }

  post(atMs: number, amounts: Amounts, unheld: number, position: number): void {
    const change = { spent: amounts.spent, held: amounts.held, granted: amounts.granted, unheld, heldAfter: 0 };
    this.#count(atMs, change);
    for (const account of this.#accountsAt(atMs)) merge(account, change);
    const units = unheld + Math.max(0, -amounts.granted);
    if (units > 0) this.#setbacks.push({ position, atMs, units });
  }

  /**
   * How far the kernel let a window past its limit. When the newest hold was taken, it and all before it had
   * to fit the limit of that moment. Since then each can only have shrunk, but for later setbacks.
   */
  excessIn(account: Account): number {
    const { spent, held, granted, admittedUnder = Number.POSITIVE_INFINITY } = account;
    const excess = spent + held - admittedUnder - granted;
    if (excess <= 0) return 0;
    const since = this.#setbacks.filter(
      ({ position, atMs }) => position > account.heldAfter && contains(account, atMs),
    );
    return Math.max(0, excess - since.reduce((sum, { units }) => sum + units, 0));
  }

  positions(): BudgetPosition[] {
    return [...this.#accounts.values()].map(({ label, terms, endMs, spent, held, granted, unheld }) => {
      const last = this.#terms.findLast((it) => it.atMs < endMs && it.terms.per === terms.per)?.terms ?? terms;
      return { name: terms.name, window: label, limit: last.limit_units + granted, spent, held, unheld };
    });
  }

  #count(atMs: number, change: Totals): void {
    const startMs = slotStart(atMs);
    if (startMs > this.#latestSlotMs) this.#advanceTo(startMs);
    this.#slots.count(startMs, change);
  }

  /**
   * Slots are for windows that open over past spend, which takes a change of period or zone. A change yet to come
   * reaches back a month or to the very start, so older slots become one at the start, and memory stays flat.
   */
  #advanceTo(startMs: number): void {
    this.#latestSlotMs = startMs;
    this.#endedByMs = startMs - DAY_MS;
    if (this.#recent.some(({ endMs }) => endMs <= this.#endedByMs))
      this.#recent = this.#recent.filter(({ endMs }) => endMs > this.#endedByMs);
    if (!this.#hasChangedPeriod) this.#slots.foldBefore(startMs - LONGEST_WINDOW_MS);
  }

  #accountsAt(atMs: number): Account[] {
    const candidates = atMs >= this.#endedByMs ? this.#recent : [...this.#accounts.values()];
    return candidates.filter((account) => contains(account, slotStart(atMs)));
  }
}
