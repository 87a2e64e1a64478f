import { ROW_PAGE_SIZE } from "../core/limits.js";
import { CURRENCY, formatAmount } from "../core/money.js";
import { accountsOf, agentPages, agentPagesByDepth, notLongExpired } from "./agent-pages.js";
import { pathOf } from "./budget-tree.js";
import type { Ledger } from "./ledger.js";
import { type Agent, agents, balances, HEAD_ID, heads } from "./rows.js";
import { type Account, accountOf, freeNow, limitOf, lineageOf } from "./rules/accounts.js";
import { headOf } from "./rules/log.js";
import { allocatedUnits } from "./rules/pool-funding.js";
import { isoTime, type Period, resetTime } from "./windows.js";

/** A budget in its current window. Amounts are exact decimals. */
export interface BudgetStatus {
  name: string;
  currency: string;
  limit: string;
  /** The part of the limit that was added for this window alone. */
  topped_up?: string;
  /** Includes overruns. */
  spent: string;
  /** Open and unknown holds. */
  held: string;
  available: string;
  /** What the agent can hold now: `available`, unless an ancestor or the allocations have less. */
  spendable: string;
  /** If a pool funds the agent, what is left of its current allocations. */
  allocated?: string;
  state: "active" | "frozen" | "revoked" | "expired";
  calls: number;
  max_calls?: number;
  /** Only a delegated agent expires. */
  expires_at?: string;
  parent?: string;
  per?: Period;
  resets_at?: string;
}

/** What a budget passes down to those below it. */
interface Standing {
  free: number;
  state: BudgetStatus["state"];
  allocated: number | undefined;
}

/** Each of these hides those after it. */
const STATES = ["revoked", "expired", "frozen"] as const;

/** Every budget, each parent before its children. */
export function allBudgets(ledger: Ledger): Promise<BudgetStatus[]> {
  return budgetsOf(ledger, agentPages(ledger, notLongExpired()));
}

/** The budgets of the agents nearest the top of the tree, up to `limit` of those that count. */
export async function topBudgets(
  ledger: Ledger,
  limit: number,
  counts: (agent: Agent) => boolean,
): Promise<{ budgets: BudgetStatus[]; hasMore: boolean }> {
  let room = limit;
  async function* pages() {
    for await (const page of agentPagesByDepth(ledger, Math.min(ROW_PAGE_SIZE, limit + 1))) {
      yield page.filter((agent) => {
        if (counts(agent)) room--;
        return room >= 0;
      });
      if (room < 0) return;
    }
  }
  return { budgets: await budgetsOf(ledger, pages()), hasMore: room < 0 };
}

/** Each agent's ancestors must be among the pages too. */
async function budgetsOf(ledger: Ledger, pages: AsyncIterable<Agent[]>): Promise<BudgetStatus[]> {
  const { isFrozen } = await ledger.read(headOf);
  // An agent's own row is many times larger than this, so none is kept.
  const lines = new Map<string, Standing & { path: string; ancestors: string[]; status: BudgetStatus }>();
  for await (const page of pages) {
    for (const account of await accountsOf(ledger, page)) {
      const { agent } = account;
      const { free, state, allocated } = standingOf(
        account,
        isFrozen,
        agent.pool ? await allocatedTo(ledger, [agent]) : undefined,
      );
      const status = ownStatusOf(account);
      lines.set(agent.id, { free, state, allocated, path: pathOf(agent), ancestors: agent.ancestors, status });
    }
  }
  return [...lines.values()]
    .sort((a, b) => (a.path < b.path ? -1 : 1))
    .map((line) => within(line.status, [line, ...line.ancestors.flatMap((name) => lines.get(name) ?? [])]));
}

export async function budgetOf(ledger: Ledger, name: string): Promise<BudgetStatus> {
  const read = ledger.reader();
  const members = await read((view) => {
    // Two round trips then fetch everything, however deep the agent is.
    const { books } = view;
    books.want(heads, HEAD_ID);
    for (const member of [name, ...(books.want(agents, name)?.ancestors ?? [])]) {
      books.want(agents, member);
      books.want(balances, member);
    }
    return lineageOf(view, name);
  });
  const allocated = await allocatedTo(ledger, members);
  return read((view) => {
    const accounts = members.map((member) => accountOf(view, member));
    const lineage = accounts.map((account) => standingOf(account, headOf(view).isFrozen, allocated));
    return within(ownStatusOf(accounts[0] as Account), lineage);
  });
}

async function allocatedTo(ledger: Ledger, lineage: Agent[]): Promise<number | undefined> {
  if (!lineage.some(({ pool }) => pool)) return undefined;
  const storeIdentity = await ledger.storeIdentity();
  return ledger.read((view) => allocatedUnits({ ...view, storeIdentity }, lineage));
}

function standingOf(account: Account, isAllFrozen: boolean, allocated: number | undefined): Standing {
  const { isRevoked, isFrozen, capability } = account.agent;
  const is = {
    revoked: isRevoked,
    expired: capability.expires_at * 1000 <= Date.now(),
    frozen: isFrozen || isAllFrozen,
  };
  return { free: freeNow(account), state: STATES.find((state) => is[state]) ?? "active", allocated };
}

/** Fills in what depends on the budget's whole lineage, its own standing first. */
function within(status: BudgetStatus, lineage: Standing[]): BudgetStatus {
  const allocated = lineage.find((it) => it.allocated !== undefined)?.allocated;
  status.spendable = formatAmount(Math.min(...lineage.map(({ free }) => free), allocated ?? Number.POSITIVE_INFINITY));
  status.allocated = allocated === undefined ? undefined : formatAmount(allocated);
  status.state = STATES.find((state) => lineage.some((it) => it.state === state)) ?? "active";
  return status;
}

function ownStatusOf(account: Account): BudgetStatus {
  const { agent, balance } = account;
  const available = formatAmount(freeNow(account));
  return {
    name: agent.id,
    currency: CURRENCY,
    limit: formatAmount(limitOf(account)),
    topped_up: balance.granted > 0 ? formatAmount(balance.granted) : undefined,
    spent: formatAmount(balance.spent),
    held: formatAmount(balance.open + balance.kept),
    available,
    spendable: available,
    allocated: undefined,
    state: "active",
    calls: balance.calls,
    max_calls: agent.maxCalls,
    expires_at: agent.sponsor && isoTime(agent.capability.expires_at * 1000),
    parent: agent.ancestors[0],
    per: agent.per,
    resets_at: resetTime(balance),
  };
}
