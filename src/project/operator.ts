import { UsageError } from "../core/errors.js";
import { MAX_NOTE_LENGTH } from "../core/limits.js";
import { parseMoney } from "../core/money.js";
import type { Capability } from "../grants/capability.js";
import { newBearerKey } from "../kernel/bearer-keys.js";
import { type ApprovalStatus, findApproval, pendingApprovals } from "../ledger/approval-status.js";
import { findHold, type HoldStatus, listHolds } from "../ledger/hold-status.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Operation } from "../ledger/operation.js";
import type { Key } from "../ledger/rows.js";
import { correctCharge, correctTopUp, settleHold, topUp } from "../ledger/rules/adjustments.js";
import { activeAgent, issueKey, revoke, revokeTokens, setFrozen } from "../ledger/rules/agents.js";
import { decideApproval } from "../ledger/rules/approvals.js";
import { issuePartnerToken } from "../ledger/rules/partners.js";
import { allBudgets, type BudgetStatus } from "../ledger/status.js";
import type { SealedReceipt } from "../receipts/sealing.js";
import type { Child, ChildTerms } from "./delegation.js";
import type { DescribedReceipt, History } from "./evidence/history.js";
import { Reports } from "./evidence/reports.js";
import { Pools } from "./store/pools.js";
import { readPolicy } from "./stored-policy.js";

/** What an operator can see and do. Each change gives the signed receipt that records it. Money is text: `USD 2.50`. */
export class Operator {
  readonly pools: Pools;
  readonly reports: Reports;
  readonly #ledger: Ledger;

  constructor(
    ledger: Ledger,
    readonly history: History,
  ) {
    this.#ledger = ledger;
    this.pools = new Pools(ledger, history);
    this.reports = new Reports(ledger);
  }

  async status(): Promise<{ agents: BudgetStatus[] }> {
    return { agents: await allBudgets(this.#ledger) };
  }

  /** Open and unknown holds, oldest first. */
  holds(): Promise<HoldStatus[]> {
    return listHolds(this.#ledger);
  }

  /** Says what a call with an unknown outcome cost, and frees the rest of its hold. */
  async settleHold(id: string, amount: string, note?: string): Promise<DescribedReceipt> {
    const adjustment = adjustmentOf(amount, note);
    const hold = await findHold(this.#ledger, id).catch(async (error) => {
      // A list of receipts shows the one id of a call that has nothing in common with its hold's.
      const receipt = await this.history.receipt(id).catch(() => undefined);
      const holdId = receipt?.metadata?.budget_authority?.hold_id;
      if (holdId === undefined) throw error;
      return findHold(this.#ledger, holdId);
    });
    return this.#record(settleHold, { holdId: hold.id, ...adjustment });
  }

  /** Says what a finished call should have cost, or lowers a top-up. Its own receipt stays as it was signed. */
  async correct(receiptId: string, amount: string, note?: string): Promise<DescribedReceipt> {
    const adjustment = adjustmentOf(amount, note);
    const receipt = await this.history.receipt(receiptId);
    const { metadata } = receipt;
    if (metadata?.ledger_event?.type === "top_up") return this.#record(correctTopUp, { receipt, ...adjustment });
    const holdId = metadata?.budget_authority?.hold_id ?? metadata?.ledger_event?.hold_id;
    if (holdId === undefined) throw new UsageError("Only a call that was dispatched has a charge to correct.");
    return this.#record(correctCharge, { holdId, ...adjustment });
  }

  /** Raises an agent's limit until its window ends. */
  async topUp(agent: string, amount: string, note?: string): Promise<DescribedReceipt> {
    return this.#record(topUp, { agent, ...adjustmentOf(amount, note) });
  }

  /** A new key for an agent, whose earlier keys go on working. It cannot be shown again. */
  token(agent: string): Promise<string> {
    return this.#issue("agent", agent);
  }

  /** The capability of an agent that has a `public_key`. It works only with that key's private half. */
  partnerCapability(agent: string): Promise<Capability> {
    return this.#ledger.commit(issuePartnerToken, { agent });
  }

  /** A token with which a tool server redeems and reconciles the nonces issued for it. */
  async toolToken(server: string): Promise<string> {
    const known = Object.keys((await readPolicy(this.#ledger)).policy.tools);
    if (known.includes(server)) return this.#issue("tool", server);
    throw new UsageError(
      `There is no tool server "${server}" under tools${known.length > 0 ? `, only ${known.join(", ")}` : ""}.`,
    );
  }

  /** A token that acts as the operator over HTTP. */
  controlToken(): Promise<string> {
    return this.#issue("control", "");
  }

  revokeToolTokens(server: string): Promise<DescribedReceipt> {
    return this.#record(revokeTokens, { role: "tool", holder: server });
  }

  revokeControlTokens(): Promise<DescribedReceipt> {
    return this.#record(revokeTokens, { role: "control", holder: "" });
  }

  /** Makes a narrower, expiring child of an agent, with a key of its own. */
  async delegate(parent: string, terms: ChildTerms): Promise<Child> {
    await this.#ledger.read((view) => activeAgent(view, parent));
    return (await import("./delegation.js")).delegateChild(this.#ledger, { agent: parent }, terms);
  }

  /** The calls that await a decision, oldest first. */
  approvals(): Promise<ApprovalStatus[]> {
    return pendingApprovals(this.#ledger);
  }

  /** Lets one parked request through, once, within the hour. */
  async approve(id: string): Promise<DescribedReceipt> {
    return this.#record(decideApproval, {
      approvalId: (await findApproval(this.#ledger, id)).id,
      decision: "approved",
    });
  }

  async deny(id: string): Promise<DescribedReceipt> {
    return this.#record(decideApproval, { approvalId: (await findApproval(this.#ledger, id)).id, decision: "denied" });
  }

  /** Ends every key of an agent and its descendants. A new token lets an agent start again. */
  revoke(agent: string): Promise<DescribedReceipt> {
    return this.#record(revoke, { agent });
  }

  /** Pauses an agent and its descendants or, with no agent, everyone. */
  freeze(agent?: string): Promise<DescribedReceipt> {
    return this.#record(setFrozen, { agent, isFrozen: true });
  }

  unfreeze(agent?: string): Promise<DescribedReceipt> {
    return this.#record(setFrozen, { agent, isFrozen: false });
  }

  async #issue(role: Key["role"], holder: string): Promise<string> {
    const { key, hash } = newBearerKey();
    await this.#ledger.commit(issueKey, { id: hash, role, holder });
    return key;
  }

  async #record<Input>(operation: Operation<Input, SealedReceipt>, input: Input): Promise<DescribedReceipt> {
    return this.history.describable(await this.#ledger.commit(operation, input));
  }
}

function adjustmentOf(amount: string, note: string | undefined) {
  if (note && note.length > MAX_NOTE_LENGTH)
    throw new UsageError(`A note can have ${MAX_NOTE_LENGTH} characters at most.`);
  return { units: parseMoney(String(amount)), note: note?.toWellFormed() };
}
