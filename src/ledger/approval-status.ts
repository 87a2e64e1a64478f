import type { JsonObject } from "../core/json.js";
import { CURRENCY, formatAmount } from "../core/money.js";
import { resourceOf } from "../receipts/describe.js";
import { Abbreviation } from "./abbreviations.js";
import type { Ledger } from "./ledger.js";
import { countRows, listRows, type Stretch } from "./row-pages.js";
import { type Approval, approvals } from "./rows.js";
import type { Query } from "./store.js";
import { isoTime } from "./windows.js";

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

function isPending(): Query {
  return { sql: "state = 'pending' AND expires_ms > ?", params: [Date.now()] };
}

/** The calls that await a decision, oldest first. */
export function pendingApprovals(ledger: Ledger, stretch?: Stretch): Promise<ApprovalStatus[]> {
  return listRows(ledger, approvals, statusOf, { condition: isPending(), by: "approval_id", ...stretch });
}

export function countPendingApprovals(ledger: Ledger): Promise<number> {
  return countRows(ledger, approvals.name, isPending());
}

/** Finds one that has been neither used nor outlived, whether or not it is decided. */
export async function findApproval(ledger: Ledger, typed: string): Promise<ApprovalStatus> {
  const wanted = new Abbreviation("apr", typed);
  const matches = await ledger.read(({ books }) => books.select(approvals, ...wanted.in("approval_id")));
  return wanted.among(matches.filter(({ expiresMs }) => Date.now() < expiresMs).map(statusOf), "unused approval");
}

function statusOf(approval: Approval): ApprovalStatus {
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
