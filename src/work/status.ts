import { RECEIPT_PAGE_SIZE } from "../core/limits.js";
import { CURRENCY, formatAmount } from "../core/money.js";
import { Abbreviation } from "../ledger/abbreviations.js";
import { CANDIDATES_TO_SHOW } from "../ledger/history.js";
import type { Ledger } from "../ledger/ledger.js";
import type { View } from "../ledger/operation.js";
import { secondsOf } from "../ledger/rules/log.js";
import { type Settlement, settlements } from "../payments/rows.js";
import type { WorkQuery, WorkStatus } from "./documents.js";
import { type Engagement, engagements, isAccepted } from "./rows.js";

export function statusOf({ books, nowMs }: View, engagement: Engagement): WorkStatus {
  const { id, holdId, agreement, submissions } = engagement;
  const { buyer, provider, evaluator, amount } = agreement.terms;
  const { status, reference, reason } = books.require(settlements, holdId);
  return {
    id,
    state: stateOf(engagement, status, secondsOf(nowMs)),
    agent: buyer.agent,
    provider: provider.name,
    evaluator: evaluator.name,
    currency: CURRENCY,
    amount: formatAmount(amount.units),
    hold_id: holdId,
    settlement: { status, reference, reason },
    agreement,
    submissions: submissions.map(({ submission, verdict }) => ({ submission, verdict })),
  };
}

/** Newest first. An agent's agreements include those of the agents that it has delegated to. */
export function listWork(ledger: Ledger, { agent, before = "x", limit }: WorkQuery): Promise<WorkStatus[]> {
  // "0" is the character after "/".
  const family = agent === undefined ? [] : [agent, `${agent}/`, `${agent}0`];
  const ofFamily = agent === undefined ? "" : "(agent = ? OR agent > ? AND agent < ?) AND";
  return ledger.read((view) => {
    const condition = `${ofFamily} id < ? ORDER BY id DESC LIMIT ?`;
    const page = view.books.select(engagements, condition, ...family, before, limit ?? RECEIPT_PAGE_SIZE);
    for (const { holdId } of page) view.books.want(settlements, holdId);
    return page.map((engagement) => statusOf(view, engagement));
  });
}

/** By its id, or an unambiguous start of it. */
export function findWork(ledger: Ledger, typed: string): Promise<WorkStatus> {
  const wanted = new Abbreviation("work", typed);
  return ledger.read((view) =>
    statusOf(view, wanted.among(view.books.select(engagements, ...wanted.in("id", CANDIDATES_TO_SHOW)), "agreement")),
  );
}

function stateOf(engagement: Engagement, status: Settlement["status"], now: number): WorkStatus["state"] {
  if (status !== "pending") return status === "settled" ? "paid" : "refunded";
  if (isAccepted(engagement)) return "accepted";
  const { submit_by, decide_by } = engagement.agreement.terms;
  const awaitsVerdict = engagement.submissions.some(({ verdict }) => !verdict);
  return now < (awaitsVerdict ? decide_by : submit_by) ? "open" : "expired";
}
