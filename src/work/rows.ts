import { defineTable } from "../ledger/store.js";
import type { Agreement, SubmissionRecord } from "./documents.js";

/** An agreement and its evidence. Whether it was paid is its settlement's to say, under `holdId`. */
export interface Engagement {
  id: string;
  holdId: string;
  agreement: Agreement;
  /** `runs` counts how often the evaluator's command was started for the submission. */
  submissions: (SubmissionRecord & { runs: number })[];
}

export const engagements = defineTable<Engagement>("agreements", {
  agent: ({ agreement }) => agreement.terms.buyer.agent,
});

export function isAccepted({ submissions }: Engagement): boolean {
  return submissions.some(({ verdict }) => verdict?.decision === "accepted");
}
