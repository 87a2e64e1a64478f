import { giveWay } from "../core/give-way.js";
import { EXPIRED_AGENT_SHOWN_MS } from "../core/limits.js";
import type { Ledger } from "./ledger.js";
import { rowPages } from "./row-pages.js";
import { type Agent, agents, balances } from "./rows.js";
import { type Account, accountOf } from "./rules/accounts.js";
import { secondsOf } from "./rules/log.js";
import type { Query } from "./store.js";

/** Whether an agent is in the config, or was delegated and has not long expired. */
export function isListed({
  isRetired,
  capability,
}: {
  isRetired: boolean;
  capability: { expires_at: number };
}): boolean {
  return !isRetired && Date.now() < capability.expires_at * 1000 + EXPIRED_AGENT_SHOWN_MS;
}

export const CONFIGURED: Query = { sql: "sponsor IS NULL", params: [] };

/** Spares reading the delegated agents that have expired, which only ever grow in number. */
export function notLongExpired(): Query {
  return { sql: "live_until = 0 OR ABS(live_until) >= ?", params: [secondsOf(Date.now() - EXPIRED_AGENT_SHOWN_MS)] };
}

/** The listed agents that meet an SQL condition, by name. Calls are admitted between its pages. */
export async function* agentPages(ledger: Ledger, condition: Query): AsyncGenerator<Agent[]> {
  for await (const page of rowPages(ledger, agents, condition)) yield page.filter(isListed);
}

/** Every listed agent, level by level from the top of the tree, and by name within a level. */
export async function* agentPagesByDepth(ledger: Ledger, pageSize: number): AsyncGenerator<Agent[]> {
  const { sql, params } = notLongExpired();
  const condition = `(${sql}) AND (depth, id) > (?, ?) ORDER BY depth, id LIMIT ?`;
  for (let last: Agent | undefined; ; await giveWay()) {
    const after = [last?.ancestors.length ?? 0, last?.id ?? ""];
    const page = await ledger.read(({ books }) => books.select(agents, condition, ...params, ...after, pageSize));
    yield page.filter(isListed);
    if (page.length < pageSize) return;
    last = page.at(-1);
  }
}

/** The agents of `agentPages`, each with its budget in the current window. */
export async function* accountPages(ledger: Ledger, condition: Query): AsyncGenerator<Account[]> {
  for await (const page of agentPages(ledger, condition)) yield await accountsOf(ledger, page);
}

export async function accountsOf(ledger: Ledger, members: Agent[]): Promise<Account[]> {
  const accounts: Account[] = [];
  // A rule runs again after each thing that it has to load, and this one then goes on from where it was.
  return ledger.read((view) => {
    if (accounts.length === 0) for (const { id } of members) view.books.want(balances, id);
    while (accounts.length < members.length) accounts.push(accountOf(view, members[accounts.length] as Agent));
    return accounts;
  });
}
