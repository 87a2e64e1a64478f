import type { Money } from "../core/money.js";

export const AGREEMENT_SCHEMA = "chio.work.agreement.v1";
export const SUBMISSION_SCHEMA = "chio.work.submission.v1";
export const VERDICT_SCHEMA = "chio.work.verdict.v1";

/** What buyer and provider sign. Times are Unix seconds, and hashes are SHA-256 in hex. */
export interface WorkTerms {
  schema: typeof AGREEMENT_SCHEMA;
  id: string;
  /** The kernel signs for its agent, and only once the agent's budget holds the amount. */
  buyer: { agent: string; key: string };
  provider: { name: string; key: string };
  /** With `command_hash`, the buyer's kernel runs that command and signs its answer. */
  evaluator: { name: string; key: string } | { name: string; command_hash: string };
  input_hash: string;
  amount: Money;
  /** `amount` is in the token's own smallest unit. */
  escrow: { network: string; contract: string; token: string; payer: string; payee: string; amount: string };
  submit_by: number;
  decide_by: number;
  /** The escrow's deadline: it can pay only before this, and refund only from this on. */
  refund_at: number;
}

/** Terms that the provider has signed, and the buyer has yet to. */
export interface Offer {
  terms: WorkTerms;
  provider_signature: string;
}

export interface Agreement extends Offer {
  buyer_signature: string;
}

/** The provider's word that these exact bytes are its work for one agreement. */
export interface Submission {
  schema: typeof SUBMISSION_SCHEMA;
  agreement_id: string;
  /** Of the terms. */
  agreement_hash: string;
  output_hash: string;
  signature: string;
}

/** An evaluator's decision on one submission. */
export interface Verdict {
  schema: typeof VERDICT_SCHEMA;
  agreement_id: string;
  /** Of the whole signed submission, which in turn fixes the terms and the output. */
  submission_hash: string;
  decision: "accepted" | "rejected";
  evaluator_key: string;
  signature: string;
}

/** Text counts as its UTF-8 bytes. */
export type Content = string | Uint8Array;

export interface SubmissionRecord {
  submission: Submission;
  verdict?: Verdict;
}

/** An agreement and all that has happened under it. `agreement` and `submissions` can be checked offline. */
export interface WorkStatus {
  id: string;
  /** `expired` is an agreement that can no longer be accepted, and awaits its refund. */
  state: "open" | "accepted" | "expired" | "paid" | "refunded";
  agent: string;
  provider: string;
  evaluator: string;
  currency: string;
  amount: string;
  hold_id: string;
  /** What the rail last said. `reference` is the deposit's id in the escrow contract. */
  settlement: { status: "pending" | "settled" | "failed"; reference?: string; reason?: string };
  agreement: Agreement;
  submissions: SubmissionRecord[];
}

/** What a buyer chooses. The rest of the terms come from the operator's config. */
export interface WorkOrder {
  /** A name under `work.providers`. */
  provider: string;
  /** A name under `work.evaluators`. */
  evaluator: string;
  /** Like `USD 5.00`. */
  amount: string;
  /** The input itself, or else its SHA-256 as `inputHash`. */
  input?: Content;
  inputHash?: string;
  /** Like `2h`, from now. */
  submitWithin?: string;
  /** From the end of the time to submit. */
  decideWithin?: string;
}

/** The bytes behind a submission. Only an evaluator command needs the input. */
export interface WorkContent {
  output: Content;
  input?: Content;
}

export interface WorkQuery {
  agent?: string;
  /** Continues after this id, the last of an earlier page. */
  before?: string;
  limit?: number;
}
