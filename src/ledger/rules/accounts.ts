import type { BudgetWindow } from "../../receipts/metadata.js";
import type { View } from "../operation.js";
import { type Agent, agents, type Balance, balances, slots, type Totals } from "../rows.js";
import { contains, labelOf, slotStart, type Window, windowAt } from "../windows.js";

const NOTHING: Totals = { spent: 0, open: 0, kept: 0, granted: 0, calls: 0 };

/** A budget in its current window. */
export interface Account {
  agent: Agent;
  balance: Balance;
}

/** An agent followed by its ancestors. */
export type Lineage = [Agent, ...Agent[]];

export function lineageOf({ books }: View, name: string): Lineage {
  const agent = books.require(agents, name);
  return [agent, ...agent.ancestors.map((ancestor) => books.require(agents, ancestor))];
}

export function accountOf(view: View, agent: Agent): Account {
  return { agent, balance: currentBalance(view, agent) };
}

export function limitOf({ agent, balance }: Account): number {
  return agent.limit + balance.granted;
}

export function committedOf({ spent, open, kept }: Totals): number {
  return spent + open + kept;
}

export function freeNow(account: Account): number {
  return Math.max(0, limitOf(account) - committedOf(account.balance));
}

/** What would be free if every call in flight ended at no cost. */
export function freeAtBest(account: Account): number {
  return Math.max(0, limitOf(account) - account.balance.spent - account.balance.kept);
}

/** Moves accounts to their current windows and counts a change there. Gives the windows that it counted in. */
export function postNow(view: View, accounts: Account[], change: Partial<Totals>): BudgetWindow[] {
  for (const { balance } of accounts) view.books.put(balances, balance);
  const budgets = accounts.map(({ agent, balance }) => ({ name: agent.id, window: labelOf(balance) }));
  post(view, { budgets, atMs: view.nowMs }, change);
  return budgets;
}

interface Posting {
  budgets: readonly { name: string }[];
  atMs: number;
}

/** Counts a change at the time that a hold was taken, in whichever window that time now falls. */
export function post({ books }: View, { budgets, atMs }: Posting, change: Partial<Totals>): void {
  const startMs = slotStart(atMs);
  for (const { name } of budgets) {
    const id = slotId(name, atMs);
    books.put(slots, add(books.get(slots, id) ?? { id, budget: name, startMs, ...NOTHING }, change));
    const balance = books.require(balances, name);
    if (!contains(balance, atMs)) continue;
    const changed = add(balance, change);
    changed.latestMs = Math.max(balance.latestMs, atMs);
    books.put(balances, changed);
  }
}

export function prefetchAccount({ books }: View, name: string, atMs: number): void {
  books.want(balances, name);
  books.want(slots, slotId(name, atMs));
}

/** There is no reset job: the window follows from the clock, and its totals from the slots inside it. */
function currentBalance({ books, nowMs }: View, { id, per, timezone }: Agent): Balance {
  const last = books.get(balances, id);
  const isSamePeriod = last !== undefined && last.per === per && contains(last, nowMs);
  if (isSamePeriod && last.timezone === timezone) return last;

  const window = { ...windowAt(nowMs, per, timezone) };
  // A new time zone moves the end of the period in progress, and must not cut off its start.
  if (isSamePeriod) window.startMs = Math.min(window.startMs, last.startMs);
  const latestMs = last?.latestMs ?? -1;
  const [totals = NOTHING] = latestMs < window.startMs ? [] : books.query<Totals>(sumOfSlots(id, window));
  return { id, per, timezone, latestMs, ...window, ...totals };
}

const SUMS = Object.keys(NOTHING).map((total) => `CAST(COALESCE(SUM(${total}), 0) AS BIGINT) AS ${total}`);

function sumOfSlots(budget: string, { startMs, endMs }: Window) {
  return {
    sql: `SELECT ${SUMS} FROM slots WHERE budget = ? AND start_ms >= ? AND start_ms < ?`,
    params: [budget, startMs, endMs],
  };
}

function slotId(budget: string, atMs: number): string {
  return `${budget}@${slotStart(atMs)}`;
}

function add<T extends Totals>(
  totals: T,
  { spent = 0, open = 0, kept = 0, granted = 0, calls = 0 }: Partial<Totals>,
): T {
  const sum = { ...totals };
  sum.spent += spent;
  sum.open += open;
  sum.kept += kept;
  sum.granted += granted;
  sum.calls += calls;
  if (sum.spent < 0 || sum.open < 0 || sum.kept < 0) throw new Error("the ledger is damaged: a total went below zero");
  return sum;
}
