import { formatMoney } from "../../core/money.js";
import { ALL_TIME, contains, PERIODS, type Window, windowAt } from "../../ledger/windows.js";
import type { BudgetTerms, BudgetWindow, LedgerEvent } from "../../receipts/metadata.js";
import { type Account, type Amounts, Budget, type BudgetPosition } from "./budget.js";
import type { Facts, HoldFacts } from "./examine.js";
import type { FindingKind, Report } from "./findings.js";

interface Entry extends Facts {
  position: number;
  line: number;
}

interface Posting extends Amounts {
  budgets: BudgetWindow[];
  atMs: number;
  /** Set if a hold is behind it that had to fit the limits. */
  heldAfter?: number;
  unheld: number;
}

/** Recomputes every budget from genuine receipts alone, taken in log order. */
export class Replay {
  /** The amount of each hold that a receipt has left open. */
  readonly kept = new Map<string, number>();
  readonly #budgets = new Map<string, Budget>();
  readonly #exceeded = new Set<Account>();
  readonly #report: Report;

  constructor(report: Report) {
    this.#report = report;
  }

  add(facts: Facts, position: number, line: number): void {
    const entry = Object.assign(facts, { position, line });
    if (facts.uncounted)
      this.#find("SpendNotAuthoritative", entry, `states a charge that fails with ${facts.uncounted}`);
    if (facts.hold) this.#addCall(entry, facts.hold);
    if (facts.event) this.#addEvent(entry, facts.event);
  }

  positions(): BudgetPosition[] {
    return [...this.#budgets.values()].flatMap((budget) => budget.positions());
  }

  #addCall(entry: Entry, { id, exposure, isClosed, budgets, takenAt, heldAfter }: HoldFacts): void {
    const before = this.kept.get(id) ?? 0;
    if (isClosed) this.kept.delete(id);
    else this.kept.set(id, exposure);
    // A free call is admitted whatever the balance.
    if (exposure === 0) return;
    const amounts = { spent: entry.charged ?? 0, held: (isClosed ? 0 : exposure) - before, granted: 0, unheld: 0 };
    this.#post(entry, { budgets, atMs: takenAt * 1000, heldAfter, ...amounts });
  }

  #addEvent(entry: Entry, event: LedgerEvent): void {
    for (const terms of event.terms ?? [])
      this.#budget(terms.name).setTerms(terms, entry.position, entry.timestamp * 1000);
    const {
      spent_units: spent = 0,
      held_units: taken = 0,
      released_units: released = 0,
      granted_units: granted = 0,
    } = event;
    const { hold_id: id = "", budgets = [], counted_at = 0 } = event;
    if (![spent, taken, released, granted].some(Boolean)) {
      if (this.kept.get(id) === 0) this.kept.delete(id);
      return;
    }
    const left = (this.kept.get(id) ?? 0) + taken - released;
    if (left < 0) {
      this.#find("HoldCountedTwice", entry, `releases more of ${id} than is held`);
      return;
    }
    if (left > 0) this.kept.set(id, left);
    else this.kept.delete(id);
    const heldAfter = taken > 0 ? entry.position - 1 : undefined;
    const amounts = { spent, held: taken - released, granted, unheld: Math.max(0, spent - released) };
    this.#post(entry, { budgets, atMs: counted_at * 1000, heldAfter, ...amounts });
  }

  #post(entry: Entry, posting: Posting): void {
    const { budgets, atMs, heldAfter } = posting;
    if (heldAfter !== undefined) this.#checkLineage(entry, budgets, heldAfter);
    for (const named of budgets) {
      const budget = this.#budget(named.name);
      // An adjustment names the windows of its hold, which are open already.
      const termsSize = heldAfter ?? (posting.granted > 0 ? entry.position : undefined);
      const terms = termsSize === undefined ? undefined : budget.termsAt(termsSize);
      const account = terms && this.#accountOf(budget, named.window, terms, atMs);
      if (termsSize !== undefined && !account) {
        this.#find("WrongBudget", entry, `counts in ${named.name} for ${named.window}, which its terms do not give`);
      }
      budget.post(atMs, posting, posting.unheld, entry.position);
      if (!terms || !account || heldAfter === undefined) continue;
      budget.admit(account, atMs, heldAfter, terms);
      this.#checkLimit(entry, budget, account);
    }
  }

  /** A hold debits its agent and every ancestor. */
  #checkLineage(entry: Entry, budgets: BudgetWindow[], heldAfter: number): void {
    let expected: string | undefined = entry.agent ?? "its agent";
    for (const { name } of budgets) if (name === expected) expected = this.#budget(name).termsAt(heldAfter)?.parent;
    if (expected !== undefined) this.#find("WrongBudget", entry, `does not debit ${expected}`);
  }

  #checkLimit(entry: Entry, budget: Budget, account: Account): void {
    const excess = this.#exceeded.has(account) ? 0 : budget.excessIn(account);
    if (excess === 0) return;
    this.#exceeded.add(account);
    const limit = formatMoney((account.admittedUnder ?? 0) + account.granted);
    const where = `${account.terms.name} ${formatMoney(excess)} past its limit of ${limit} for ${account.label}`;
    this.#find("LimitExceeded", entry, `was admitted, and takes ${where}`);
  }

  #accountOf(budget: Budget, label: string, terms: BudgetTerms, atMs: number): Account | undefined {
    const known = budget.account(label, terms);
    if (known) return contains(known, atMs) ? known : undefined;
    const window = windowNamed(label, terms, atMs);
    return window && budget.open(window, terms);
  }

  #budget(name: string): Budget {
    const budget = this.#budgets.get(name) ?? new Budget();
    this.#budgets.set(name, budget);
    return budget;
  }

  #find(kind: FindingKind, { shortId, line }: Entry, problem: string): void {
    this.#report(kind, `${shortId} ${problem}`, line);
  }
}

/** The window of a label, if it is the calendar's. After a change of zone it can start earlier, which only counts more. */
function windowNamed(label: string, { per, timezone = "UTC" }: BudgetTerms, atMs: number): Window | undefined {
  if (per === undefined) return label === "life" ? ALL_TIME : undefined;
  const period = PERIODS.find((it) => it === per);
  const [startMs = Number.NaN, endMs] = label.split("/").map(Date.parse);
  try {
    const calendar = windowAt(atMs, period, timezone);
    return startMs <= calendar.startMs && endMs === calendar.endMs ? { startMs, endMs } : undefined;
  } catch (error) {
    // The zone or the date does not exist.
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
