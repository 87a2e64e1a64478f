import { CURRENCY, formatAmount } from "../../core/money.js";
import { type Allocation, budgetNameOf } from "../../receipts/allocation.js";
import { Abbreviation } from "../abbreviations.js";
import type { HoldStatus } from "../hold-status.js";
import type { Ledger } from "../ledger.js";
import { rowPages } from "../row-pages.js";
import { agents, balances, type Totals } from "../rows.js";
import { allocationAccount, hasEnded, isHere, type StoreView } from "../rules/pool-funding.js";
import type { Query } from "../store.js";
import { isoTime } from "../windows.js";
import { holdIdOf, type Loaded, loadedAllocations, type Slice, slices } from "./rows.js";

/** An allocation that this ledger has made as a pool, or loaded as its holder. Amounts are exact decimals. */
export interface AllocationStatus {
  id: string;
  role: "pool" | "holder";
  /**
   * At the pool, `granted` until a closing statement has made it `settled`. At the holder, `active`, then
   * `ended` if a closing statement is due, then `closed`. In a copy of the holder's ledger it is `unusable`.
   */
  state: "granted" | "settled" | "active" | "ended" | "closed" | "unusable";
  /** The budget that holds the slice, or the agent that spends it. */
  agent: string;
  ledger_id: string;
  currency: string;
  amount: string;
  spent: string;
  held: string;
  expires_at?: string;
}

/** Those made and then those loaded, each oldest first. */
export async function allAllocations(ledger: Ledger): Promise<AllocationStatus[]> {
  const statuses: AllocationStatus[] = [];
  for await (const page of rowPages(ledger, slices)) statuses.push(...page.map(statusOfSlice));
  for await (const page of rowPages(ledger, loadedAllocations)) statuses.push(...(await statusesOf(ledger, page)));
  return statuses;
}

/** The newest `limit` of each role whose ids come before a given one, newest first. */
export async function newestAllocations(ledger: Ledger, limit: number, before = "~"): Promise<AllocationStatus[]> {
  const newest = "id < ? ORDER BY id DESC LIMIT ?";
  const made = await ledger.read(({ books }) => books.select(slices, newest, holdIdOf(before), limit));
  const loaded = await ledger.read(({ books }) => books.select(loadedAllocations, newest, before, limit));
  return [...made.map(statusOfSlice), ...(await statusesOf(ledger, loaded))].sort((a, b) => (a.id > b.id ? -1 : 1));
}

/** The whole id of an allocation that this ledger has in a role, from its start. */
export async function findAllocationId(ledger: Ledger, role: AllocationStatus["role"], typed: string): Promise<string> {
  const [asHold, wanted] = [new Abbreviation("hold", typed), new Abbreviation("alloc", typed)];
  const matches: { allocation: Allocation }[] = await ledger.read(({ books }) =>
    role === "pool" ? books.select(slices, ...asHold.in("id")) : books.select(loadedAllocations, ...wanted.in("id")),
  );
  const allocations = matches.map(({ allocation }) => allocation);
  return wanted.among(allocations, `allocation ${role === "pool" ? "made" : "loaded"} here`).id;
}

/** No other member of a slice is named `held`, and a text has its quotes escaped. */
export const STILL_HOLDING: Query = { sql: "doc NOT LIKE ?", params: ['%"held":0,%'] };

/** What the pool still holds for another ledger. */
export function holdOfSlice({ id, allocation, held, atMs }: Slice): HoldStatus {
  return {
    id,
    state: "open",
    agent: allocation.budget,
    resource: "/chio/allocation",
    currency: CURRENCY,
    amount: formatAmount(held),
    request_id: allocation.id,
    taken_at: isoTime(atMs),
  };
}

async function statusesOf(ledger: Ledger, page: Loaded[]): Promise<AllocationStatus[]> {
  const storeIdentity = await ledger.storeIdentity();
  return ledger.read((view) => {
    for (const { id, agent } of page) {
      view.books.want(agents, agent);
      view.books.want(balances, budgetNameOf(id));
    }
    return page.map((loaded) => statusOfLoaded({ ...view, storeIdentity }, loaded));
  });
}

function statusOfSlice({ allocation, spent, held, settledThrough }: Slice): AllocationStatus {
  const state = settledThrough === undefined ? "granted" : "settled";
  return { ...figuresOf(allocation, spent, held), role: "pool", state, agent: allocation.budget };
}

function statusOfLoaded(view: StoreView, loaded: Loaded): AllocationStatus {
  const { balance } = allocationAccount(view, loaded);
  const figures = figuresOf(loaded.allocation, balance.spent, balance.open + balance.kept);
  return { ...figures, role: "holder", state: stateOf(view, loaded, balance), agent: loaded.agent };
}

function stateOf(view: StoreView, loaded: Loaded, { spent, open, kept }: Totals): AllocationStatus["state"] {
  if (loaded.stated?.spent_units === spent && loaded.stated.held_units === open + kept) return "closed";
  if (!isHere(view, loaded)) return "unusable";
  return loaded.isClosed || hasEnded(view, loaded) ? "ended" : "active";
}

function figuresOf({ id, holder, units, expires_at }: Allocation, spent: number, held: number) {
  return {
    id,
    ledger_id: holder.ledger_id,
    currency: CURRENCY,
    amount: formatAmount(units),
    spent: formatAmount(spent),
    held: formatAmount(held),
    expires_at: expires_at === undefined ? undefined : isoTime(expires_at * 1000),
  };
}
