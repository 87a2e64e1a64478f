import { canonicalJson } from "../core/canonical-json.js";
import { hashJson } from "../core/hash.js";
import { abbreviate } from "../core/ids.js";
import { MAX_EVALUATOR_RUNS, MAX_WORK_SUBMISSIONS } from "../core/limits.js";
import { formatMoney } from "../core/money.js";
import { Refusal } from "../core/refusal.js";
import type { Context, Operation, Turn, View } from "../ledger/operation.js";
import { agents, holds, requests } from "../ledger/rows.js";
import { lineageOf } from "../ledger/rules/accounts.js";
import { requestKeyOf } from "../ledger/rules/idempotency.js";
import { headOf, recordEvent, secondsOf } from "../ledger/rules/log.js";
import { isoTime } from "../ledger/windows.js";
import { ESCROW_RAIL } from "../payments/escrow/deposit.js";
import { settlements } from "../payments/rows.js";
import { openSettlement, termsOf as paymentTermsOf, recordAnswer } from "../payments/rules.js";
import type { LedgerEvent } from "../receipts/metadata.js";
import type { Offer, Submission, Verdict, WorkTerms } from "./documents.js";
import { type Engagement, engagements, isAccepted } from "./rows.js";
import { checkSubmission, checkVerdict, invalid, verdictOn } from "./signing.js";
import { depositOf } from "./terms.js";

/** How far an earlier request with these very terms got before it was cut off. */
export function progressOf({ books }: View, terms: WorkTerms): { engagement?: Engagement; holdId?: string } {
  const engagement = books.get(engagements, terms.id);
  if (engagement) return { engagement: sameOrConflict(engagement, terms) };
  const holdId = books.get(requests, requestKeyOf(terms.buyer.agent, terms.id))?.holdId;
  return { holdId: holdId !== undefined && isHeldFor({ books }, holdId, terms) ? holdId : undefined };
}

/** Signs for the buyer and pledges the hold in one commit, so no agreement is ever signed without its money. */
export const openAgreement: Operation<{ offer: Offer; holdId: string; reference: string }, Engagement> = {
  name: "openAgreement",
  decide(context, { offer, holdId, reference }, turn) {
    const { books, signer } = context;
    const { terms } = offer;
    const earlier = books.get(engagements, terms.id);
    if (earlier) return sameOrConflict(earlier, terms);
    if (!isHeldFor(context, holdId, terms)) throw closed("The hold for these terms has ended. Draft them again.");
    if (terms.buyer.key !== signer.publicKey) throw closed("The kernel's key has changed. Draft the terms again.");

    openSettlement.decide(context, { holdId, details: depositOf(terms), reference }, turn);
    const agreement = { ...offer, buyer_signature: signer.sign(canonicalJson(terms)) };
    const engagement = { id: terms.id, holdId, agreement, submissions: [] };
    const summary = `${terms.provider.name} agreed to ${terms.id} for ${formatMoney(terms.amount.units)}`;
    return save(context, engagement, { type: "work_agreed", summary, work: agreement });
  },
};

/** Records a submission once. Each time that it is sent without having a verdict counts one run of a command. */
export const recordSubmission: Operation<Submission, Engagement> = {
  name: "recordSubmission",
  decide(context, submission) {
    const engagement = engagementOf(context, submission.agreement_id);
    const { terms } = engagement.agreement;
    checkSubmission(terms, submission);
    const runs = "command_hash" in terms.evaluator ? 1 : 0;
    // By output, since a signer can make many signatures of one message, and rejected work gets no second hearing.
    const known = engagement.submissions.find((it) => it.submission.output_hash === submission.output_hash);
    if (known?.verdict) return engagement;
    refuseUnlessOpen(context, engagement, known ? "decide" : "submit");
    if (known) {
      if (known.runs >= MAX_EVALUATOR_RUNS) {
        throw closed(`The evaluator has been run ${known.runs} times on this submission, and is not run again.`);
      }
      const submissions = engagement.submissions.map((it) => (it === known ? { ...it, runs: it.runs + runs } : it));
      return save(context, { ...engagement, submissions });
    }
    if (engagement.submissions.length >= MAX_WORK_SUBMISSIONS) {
      throw closed(`An agreement takes ${MAX_WORK_SUBMISSIONS} submissions at most.`);
    }
    const summary = `${terms.provider.name} submitted the output ${abbreviate(submission.output_hash)} for ${terms.id}`;
    const submissions = [...engagement.submissions, { submission, runs }];
    return save(context, { ...engagement, submissions }, { type: "work_submitted", summary, work: submission });
  },
};

/** A remote evaluator's verdict, from whoever brings it. */
export const recordVerdict: Operation<Verdict, Engagement> = {
  name: "recordVerdict",
  decide(context, verdict, turn) {
    const engagement = engagementOf(context, verdict.agreement_id);
    const { evaluator } = engagement.agreement.terms;
    if (!("key" in evaluator)) throw invalid("This agreement's evaluator is a command, so it takes no other verdict.");
    const judged = engagement.submissions.find(({ submission }) => hashJson(submission) === verdict.submission_hash);
    if (!judged) throw invalid("The verdict is on no submission that this agreement has been given.");
    checkVerdict(judged.submission, verdict, evaluator.key);
    if (judged.verdict && judged.verdict.decision !== verdict.decision) {
      throw closed(`This submission has already been ${judged.verdict.decision}, and a verdict is final.`);
    }
    return judged.verdict ? engagement : decide(context, engagement, judged, verdict, turn);
  },
};

/** Signs what an evaluator's command answered. Of two runs at once, the first to answer counts. */
export const recordCommandAnswer: Operation<{ submission: Submission; decision: Verdict["decision"] }, Engagement> = {
  name: "recordCommandAnswer",
  decide(context, { submission, decision }, turn) {
    const engagement = engagementOf(context, submission.agreement_id);
    const judged = engagement.submissions.find((it) => it.submission.output_hash === submission.output_hash);
    if (!judged) throw new Error(`the ledger has no record of a submission for ${engagement.id}`);
    if (judged.verdict) return engagement;
    return decide(context, engagement, judged, verdictOn(judged.submission, decision, context.signer), turn);
  },
};

/** An acceptance reconciles the hold in the same commit, and only that receipt gets the payment through the gate. */
function decide(
  context: Context,
  engagement: Engagement,
  judged: Engagement["submissions"][number],
  verdict: Verdict,
  turn: Turn,
): Engagement {
  const { terms } = engagement.agreement;
  const { output_hash: contentHash } = judged.submission;
  refuseUnlessOpen(context, engagement, "decide");
  const submissions = engagement.submissions.map((it) => (it === judged ? { ...it, verdict } : it));
  const summary = `${terms.evaluator.name} ${verdict.decision} the output ${abbreviate(contentHash)} for ${terms.id}`;
  const decided = save(context, { ...engagement, submissions }, { type: "work_verdict", summary, work: verdict });
  if (verdict.decision === "rejected") return decided;

  if (headOf(context).isFrozen || lineageOf(context, terms.buyer.agent).some(({ isFrozen }) => isFrozen)) {
    throw new Refusal("frozen", "The buyer is frozen, so nothing is paid. Send this again once it is not.");
  }
  const answer = {
    holdId: engagement.holdId,
    observation: { status: "pending", reason: "the work is accepted, and its release has yet to be sent" },
    conversion: { units: terms.amount.units },
    ending: { kind: "delivered", contentHash },
  } as const;
  recordAnswer.decide(context, answer, turn);
  return decided;
}

function refuseUnlessOpen({ books, nowMs }: View, engagement: Engagement, step: "submit" | "decide"): void {
  if (isAccepted(engagement)) throw closed("Another submission has been accepted, and an agreement pays once.");
  const deadline = engagement.agreement.terms[`${step}_by`];
  if (secondsOf(nowMs) >= deadline) throw closed(`The time to ${step} ended at ${isoTime(deadline * 1000)}.`);
  const isPayable = books.require(settlements, engagement.holdId).status === "pending";
  if (!isPayable || !books.get(holds, engagement.holdId)?.isPledged) throw closed("The escrow can no longer pay.");
}

function save(context: Context, engagement: Engagement, event?: LedgerEvent): Engagement {
  const { books } = context;
  books.put(engagements, engagement);
  const buyer = books.require(agents, engagement.agreement.terms.buyer.agent);
  if (event) recordEvent(context, { ...event, hold_id: engagement.holdId }, buyer);
  return engagement;
}

export function engagementOf({ books }: View, id: string): Engagement {
  const engagement = books.get(engagements, id);
  if (engagement) return engagement;
  throw noSuchAgreement();
}

export function noSuchAgreement(): Refusal {
  return invalid("There is no such agreement.");
}

function isHeldFor({ books }: Pick<View, "books">, holdId: string, terms: WorkTerms): boolean {
  const hold = books.get(holds, holdId);
  // An agent can get a tool's hold with any arguments that it likes, but never one with payment terms.
  const isForPayment = hold?.state === "open" && paymentTermsOf(hold)?.rail === ESCROW_RAIL;
  return isForPayment && hold.subject.action.parameter_hash === hashJson(terms);
}

function sameOrConflict(engagement: Engagement, terms: WorkTerms): Engagement {
  if (hashJson(engagement.agreement.terms) === hashJson(terms)) return engagement;
  throw new Refusal("request_conflict", "This id belongs to an agreement with other terms.");
}

function closed(message: string): Refusal {
  return new Refusal("work_closed", message);
}
