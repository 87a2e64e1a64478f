import { UNITS_PER_DOLLAR } from "../../core/money.js";
import { familyOf, formatResource, MODELS_SERVER, parseResource } from "../../core/resource.js";
import { accountPages, CONFIGURED } from "../../ledger/agent-pages.js";
import { countPendingApprovals } from "../../ledger/approval-status.js";
import { countHolds } from "../../ledger/hold-status.js";
import type { Ledger } from "../../ledger/ledger.js";
import { countRows } from "../../ledger/row-pages.js";
import { type Account, freeNow, limitOf } from "../../ledger/rules/accounts.js";
import { headOf } from "../../ledger/rules/log.js";
import { Rollups } from "./rollups.js";
import { addCounts, type Counts, NO_COUNTS } from "./sheet.js";

export type Sample = [labels: Record<string, string | number>, value: number];

/** Metrics of the whole ledger, so every gateway on it gives the same. */
export type LedgerFigures = { name: string; help: string; samples: Sample[] }[];

/** Labels come from the config and the price list alone, never from what an agent chose to call itself or its tools. */
export async function ledgerFigures(ledger: Ledger): Promise<LedgerFigures> {
  const budgets: Budget[] = [];
  for await (const page of accountPages(ledger, CONFIGURED)) budgets.push(...page.map(budgetOf));
  const perBudget = (figure: Exclude<keyof Budget, "name">) =>
    budgets.map((budget): Sample => [{ budget: budget.name }, budget[figure] / UNITS_PER_DOLLAR]);
  const { byAgent, spent } = await totalsOf(ledger, budgets);
  const perAgent = (count: keyof Counts) => [...byAgent].map(([agent, counts]): Sample => [{ agent }, counts[count]]);
  const { receiptCount } = await ledger.read(headOf);

  const figures: [name: string, help: string, samples: Sample[] | number][] = [
    ["budget_limit_usd", "A budget's limit in its current window, with top-ups.", perBudget("limit")],
    ["budget_spent_usd", "Spent in the current window, with descendants.", perBudget("spent")],
    ["budget_held_usd", "Open and unknown holds.", perBudget("held")],
    ["budget_available_usd", "What is neither spent nor held.", perBudget("free")],
    ["spent_usd", "All spend so far. A correction can lower it.", spent],
    ["calls_total", "Calls that were, or may have been, dispatched.", perAgent("calls")],
    ["refusals_total", "Calls that were refused with a receipt.", perAgent("refused")],
    ["receipts_total", "Receipts in the log.", receiptCount],
    ["holds_unknown", "Holds that await an operator or a proof.", await countHolds(ledger, "unknown")],
    ["approvals_pending", "Calls that await a decision.", await countPendingApprovals(ledger)],
    ["alerts_pending", "Alerts that the webhook has not accepted yet.", await countRows(ledger, "alerts")],
  ];
  return figures.map(([name, help, samples]) => ({
    name,
    help,
    samples: typeof samples === "number" ? [[{}, samples]] : samples,
  }));
}

type Budget = ReturnType<typeof budgetOf>;

function budgetOf(account: Account) {
  const { spent, open, kept } = account.balance;
  return { name: account.agent.id, limit: limitOf(account), spent, held: open + kept, free: freeNow(account) };
}

/** Totals under the agent of the config that each caller descends from. */
async function totalsOf(ledger: Ledger, budgets: Budget[]) {
  const byAgent = new Map(budgets.map(({ name }) => [name, NO_COUNTS]));
  const labels = { agent: familyOf, resource: boundedName };
  const spent: Sample[] = [];
  for (const counts of await new Rollups(ledger).sums({ by: ["agent", "resource"], labels })) {
    const { agent, resource } = counts;
    const before = byAgent.get(agent);
    if (!before) continue;
    byAgent.set(agent, addCounts(before, counts));
    if (counts.spent !== 0) spent.push([{ agent, resource }, counts.spent / UNITS_PER_DOLLAR]);
  }
  return { byAgent, spent };
}

/** A model that has cost money is one that a provider serves. A tool's name can be anything, so only its server counts. */
function boundedName(path: string): string {
  const resource = parseResource(path);
  return resource && resource.server !== MODELS_SERVER ? formatResource({ ...resource, tool: "*" }) : path;
}
