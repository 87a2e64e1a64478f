import { printable } from "../../src/core/text.js";
import { BOUNDARIES } from "../../src/receipts/boundary.js";
import type { Outcome } from "../../src/receipts/receipt.js";
import type { ReceiptView } from "../../src/server/admin/receipt-view.js";
import { Badge, type Tone } from "../kit.js";

/** A decision goes by its verdict. Any other receipt has only its class's word, which never reads as permission. */
export const OUTCOME_WORDS: Record<Outcome, string> = {
  allow: "allow",
  deny: "deny",
  cancelled: "cancelled",
  incomplete: "incomplete",
  observed: BOUNDARIES.detect_only.word,
  evaluated: BOUNDARIES.advisory_only.word,
  dropped: BOUNDARIES.cannot_see.word,
};

const TONES: Partial<Record<Outcome, Tone>> = { allow: "good", deny: "bad", incomplete: "warn" };

export function OutcomeBadge({ outcome }: { outcome: Outcome }) {
  return <Badge tone={TONES[outcome]}>{OUTCOME_WORDS[outcome]}</Badge>;
}

export function subjectOf({ resource, receipt }: ReceiptView): string {
  const type = receipt.metadata?.ledger_event?.type;
  return type ? capitalized(type.replaceAll("_", " ")) : printable(resource);
}

/** The verdict, less the word that its badge shows. */
export function reasonOf({ verdict }: ReceiptView): string {
  return printable(verdict.replace(/^[^:]*(: |$)/, ""));
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
