import type { JsonObject } from "../core/json.js";
import { CURRENCY, formatAmount } from "../core/money.js";
import { resourceOf } from "../receipts/describe.js";
import { Abbreviation } from "./abbreviations.js";
import { accountPages, notLongExpired } from "./agent-pages.js";
import { pathOf } from "./budget-tree.js";
import type { Ledger } from "./ledger.js";
import { slices } from "./pools/rows.js";
import { holdOfSlice, STILL_HOLDING } from "./pools/status.js";
import { collectRows, mentioning } from "./row-pages.js";
import { type Agent, type Approval, approvals, type Hold, holds } from "./rows.js";
import { type Account, accountOf, freeNow, limitOf, lineageOf } from "./rules/accounts.js";
import { headOf } from "./rules/log.js";
import { allocatedUnits } from "./rules/pool-funding.js";
import { orphanedHolds, sweep } from "./rules/recovery.js";
import type { Row } from "./store.js";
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

export interface HoldStatus {
  id: string;
  state: Hold["state"];
  agent: string;
  resource: string;
  currency: string;
  amount: string;
  request_id: string;
  taken_at: string;
}

export interface ApprovalStatus {
  id: string;
  state: "pending" | "approved" | "denied";
  agent: string;
  resource: string;
  currency: string;
  /** The most that the call may hold. */
  amount: string;
  request_id: string;
  /** In the agent's own words, if it gave any. */
  purpose: string;
  /** As the call's receipt would show them. */
  parameters: JsonObject;
  intent_hash: string;
  parked_at: string;
  expires_at: string;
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
export async function allBudgets(ledger: Ledger): Promise<BudgetStatus[]> {
  const { isFrozen } = await ledger.read(headOf);
  // An agent's own row is many times larger than this, so none is kept.
  const lines = new Map<string, Standing & { path: string; ancestors: string[]; status: BudgetStatus }>();
  for await (const page of accountPages(ledger, notLongExpired())) {
    for (const account of page) {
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
  const allocated = await allocatedTo(ledger, await read((view) => lineageOf(view, name)));
  return read((view) => {
    const accounts = lineageOf(view, name).map((member) => accountOf(view, member));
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

/** Open and unknown holds, oldest first. */
export async function allHolds(ledger: Ledger): Promise<HoldStatus[]> {
  await recoverOrphans(ledger);
  const calls = await collectRows(ledger, holds, statusOfHold);
  return [...calls, ...(await collectRows(ledger, slices, holdOfSlice, STILL_HOLDING))].sort(byId);
}

/** Finds one hold by a prefix of its id, or of its call's receipt or request id. */
export async function findHold(ledger: Ledger, typed: string): Promise<HoldStatus> {
  const wanted = new Abbreviation("hold", typed);
  await recoverOrphans(ledger);
  const matches = await ledger.read(({ books }) => [
    ...books.select(holds, ...wanted.in("id")).map(statusOfHold),
    ...books.select(slices, ...wanted.in("id")).flatMap((slice) => holdOfSlice(slice) ?? []),
  ]);
  return wanted.among(matches, "open or unknown hold");
}

function statusOfHold({ id, state, agent, subject, exposure, metadata, atMs }: Hold): HoldStatus {
  return {
    id,
    state,
    agent,
    resource: resourceOf(subject),
    currency: CURRENCY,
    amount: formatAmount(exposure),
    request_id: metadata.receipt_context.request_id,
    taken_at: isoTime(atMs),
  };
}

/** Approvals that have been neither used nor outlived, oldest first. */
export async function allApprovals(ledger: Ledger): Promise<ApprovalStatus[]> {
  return (await collectRows(ledger, approvals, statusIfLive)).sort(byId);
}

export async function findApproval(ledger: Ledger, typed: string): Promise<ApprovalStatus> {
  const wanted = new Abbreviation("apr", typed);
  const matches = await ledger.read(({ books }) => books.select(approvals, ...wanted.in("approval_id")));
  return wanted.among(
    matches.flatMap((approval) => statusIfLive(approval) ?? []),
    "unused approval",
  );
}

function statusIfLive(approval: Approval): ApprovalStatus | undefined {
  if (approval.expiresMs <= Date.now()) return undefined;
  const { intent } = approval;
  return {
    id: approval.approvalId,
    state: approval.state,
    agent: approval.agent,
    resource: resourceOf({ tool_server: intent.server_id, tool_name: intent.tool_name }),
    currency: CURRENCY,
    amount: formatAmount(approval.units),
    request_id: approval.requestId,
    purpose: intent.purpose,
    parameters: approval.parameters,
    intent_hash: approval.intentHash,
    parked_at: isoTime(approval.parkedMs),
    expires_at: isoTime(approval.expiresMs),
  };
}

export async function countUnknownHolds(ledger: Ledger): Promise<number> {
  const idIfUnknown = ({ id, state }: Hold) => (state === "unknown" ? id : undefined);
  return (await collectRows(ledger, holds, idIfUnknown, mentioning({ state: "unknown" }))).length;
}

export async function countPendingApprovals(ledger: Ledger): Promise<number> {
  const idIfPending = ({ id, state, expiresMs }: Approval) =>
    state === "pending" && Date.now() < expiresMs ? id : undefined;
  return (await collectRows(ledger, approvals, idIfPending)).length;
}

function byId(a: Row, b: Row): number {
  return a.id < b.id ? -1 : 1;
}

/** With no gateway running, nothing else would notice that a process has died. */
export async function recoverOrphans(ledger: Ledger): Promise<void> {
  let orphanCount = (await ledger.read(orphanedHolds)).length;
  while (orphanCount > 0) orphanCount = await ledger.commit(sweep, null);
}
