import { isFinishedRun } from "../../core/runs.js";
import { countPendingApprovals } from "../../ledger/approval-status.js";
import { callHoldTotals } from "../../ledger/hold-status.js";
import type { Ledger } from "../../ledger/ledger.js";
import type { Agent } from "../../ledger/rows.js";
import { activeAgent } from "../../ledger/rules/agents.js";
import { allBudgets, type BudgetStatus, budgetOf, topBudgets } from "../../ledger/status.js";
import type { Project } from "../../project/project.js";
import { notice, print, table } from "../output.js";
import { type ListOptions, mentionMore, rowsToShow } from "../row-limit.js";
import { shownTime } from "../times.js";

export async function showStatus({ ledger }: Project, agent: string | undefined, options: ListOptions): Promise<void> {
  const { budgets, hasMore } = await budgetsToShow(ledger, agent, options);
  if (options.json) await print(JSON.stringify({ agents: budgets }));
  else {
    const shown = budgets.filter((it) => it.name === agent || isWorthShowing(it));
    await print(budgetTable(shown));
    const leftOut = budgets.length - shown.length;
    if (leftOut > 0 && !hasMore) notice(`Finished runs, which are left out: ${leftOut}. See: chio report spend`);
    await mentionWhatWaits(ledger);
  }
  if (hasMore) mentionMore(rowsToShow(options));
}

export async function warnIfHeldBack({ ledger }: Project, agent: string): Promise<void> {
  const remark = remarkOn(await budgetOf(ledger, agent));
  if (remark) notice(`${agent} cannot spend all of it now: ${remark}. See: chio status ${agent}`);
}

async function budgetsToShow(ledger: Ledger, agent: string | undefined, options: ListOptions) {
  if (agent !== undefined) return { budgets: await lineageStatus(ledger, agent), hasMore: false };
  const rows = rowsToShow(options);
  if (rows === Number.POSITIVE_INFINITY) return { budgets: await allBudgets(ledger), hasMore: false };
  const takesRow = ({ id, isRevoked }: Agent) => !isFinishedRun({ name: id, state: isRevoked ? "revoked" : "active" });
  return topBudgets(ledger, rows, options.json ? () => true : takesRow);
}

/** An agent's budget, after those above it. */
async function lineageStatus(ledger: Ledger, agent: string): Promise<BudgetStatus[]> {
  const { ancestors } = await ledger.read((view) => activeAgent(view, agent));
  return Promise.all([agent, ...ancestors].reverse().map((name) => budgetOf(ledger, name)));
}

/** A month of finished runs would bury the agents. */
function isWorthShowing(budget: BudgetStatus): boolean {
  return !isFinishedRun(budget) || Number(budget.held) > 0;
}

async function mentionWhatWaits(ledger: Ledger): Promise<void> {
  const unknown = (await callHoldTotals(ledger)).unknown.count;
  if (unknown > 0) notice(`Lost calls that hold money until you settle them: ${unknown}. See: chio hold list`);
  const parked = await countPendingApprovals(ledger);
  if (parked > 0) notice(`Calls that await your approval: ${parked}. See: chio approval list`);
}

function budgetTable(budgets: BudgetStatus[]): string {
  const depths = new Map<string | undefined, number>();
  for (const { name, parent } of budgets) depths.set(name, (depths.get(parent) ?? -1) + 1);
  const amounts = ["limit", "spent", "held", "available"] as const;
  return table(budgets, [
    { heading: "AGENT", cell: ({ name }) => "  ".repeat(depths.get(name) ?? 0) + name },
    ...amounts.map((key) => ({
      heading: key.toUpperCase(),
      cell: (budget: BudgetStatus) => budget[key],
      isAmount: true,
    })),
    { heading: "RESETS", cell: ({ resets_at }) => shownTime(resets_at) },
    { heading: "", cell: remarkOn },
  ]);
}

function remarkOn({ name, state, available, spendable, allocated, currency }: BudgetStatus): string {
  if (state !== "active") return isFinishedRun({ name, state }) ? "finished" : state;
  if (spendable === available) return "";
  return `${spendable === allocated ? "its allocations have" : "an ancestor has"} only ${currency} ${spendable}`;
}
