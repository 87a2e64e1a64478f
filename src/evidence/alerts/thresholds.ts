import { CURRENCY, formatAmount, formatMoney } from "../../core/money.js";
import type { View } from "../../ledger/operation.js";
import type { Agent } from "../../ledger/rows.js";
import { type Account, accountOf, limitOf, lineageOf } from "../../ledger/rules/accounts.js";
import { defineTable } from "../../ledger/store.js";
import { labelOf, resetTime } from "../../ledger/windows.js";
import type { Alert } from "./outbox.js";

/** What has been said of one budget in one window. */
interface Mark {
  id: string;
  /** The highest threshold so far, and the spend when it was reached. */
  percent: number;
  spent: number;
  /** The limit under which a refusal was announced. */
  refusedUnder?: number;
}

const marks = defineTable<Mark>("alert_marks");

export type Notice = Pick<Alert, "type" | "summary" | "data">;

export interface Activity {
  agent: string;
  /** Picks the window, which may have ended since. */
  atMs: number;
}

/** The thresholds that an agent's spend has newly reached, in its own budget and those above it. */
export function thresholdsReached(view: View, { agent, atMs }: Activity, percents: number[]): Notice[] {
  return lineageOf(view, agent)
    .filter(isWatched)
    .flatMap((member) => {
      const account = accountOf({ books: view.books, nowMs: atMs }, member);
      const { spent } = account.balance;
      const mark = markOf(view, account);
      // A top-up or a higher limit arms again whichever thresholds it has moved out of reach.
      const isAnnounced = (percent: number) => percent <= mark.percent && reaches(mark.spent, account, percent);
      const fresh = percents.filter((percent) => reaches(spent, account, percent) && !isAnnounced(percent));
      if (fresh.length > 0) view.books.put(marks, { ...mark, percent: Math.max(...fresh), spent });
      return fresh.map((threshold) => ({
        type: "budget.threshold",
        summary: `${member.id} has reached ${threshold}% of its budget: ${standingOf(account)}`,
        data: { ...figuresOf(account), threshold },
      }));
    });
}

/** A budget refuses a call whose worst case would pass its limit, so it mostly stops work before it is wholly spent. */
export function budgetRefused(view: View, { agent, atMs }: Activity, reason: string): Notice[] {
  const lineage = lineageOf(view, agent);
  const short = lineage.find(({ id }) => reason.startsWith(`${id} has `)) ?? lineage[0];
  if (!isWatched(short)) return [];
  const account = accountOf({ books: view.books, nowMs: atMs }, short);
  const mark = markOf(view, account);
  if (mark.refusedUnder === limitOf(account) || reaches(mark.spent, account, 100)) return [];
  view.books.put(marks, { ...mark, refusedUnder: limitOf(account) });
  const summary = `The budget of ${short.id} has started to refuse calls: ${standingOf(account)}`;
  return [{ type: "budget.refused", summary, data: { ...figuresOf(account), agent } }];
}

/** Agents make delegated budgets by the thousand, and mean to use them up. */
function isWatched({ sponsor }: Agent): boolean {
  return sponsor === undefined;
}

function markOf({ books }: View, { agent, balance }: Account): Mark {
  const id = `${agent.id} ${labelOf(balance)}`;
  return books.get(marks, id) ?? { id, percent: 0, spent: 0 };
}

function reaches(spent: number, account: Account, percent: number): boolean {
  return spent > 0 && BigInt(spent) * 100n >= BigInt(limitOf(account)) * BigInt(percent);
}

function standingOf(account: Account): string {
  const reset = resetTime(account.balance);
  const spent = `${formatMoney(account.balance.spent)} spent of ${formatAmount(limitOf(account))}`;
  return `${spent}. It ${reset ? `resets at ${reset}` : "does not reset"}.`;
}

function figuresOf(account: Account) {
  const { agent, balance } = account;
  return {
    budget: agent.id,
    currency: CURRENCY,
    limit: formatAmount(limitOf(account)),
    spent: formatAmount(balance.spent),
    held: formatAmount(balance.open + balance.kept),
    resets_at: resetTime(balance),
  };
}
