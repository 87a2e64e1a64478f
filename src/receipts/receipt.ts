import type { JsonObject } from "../core/json.js";
import type { BoundaryClass, MarksOf } from "./boundary.js";
import type { ReceiptMetadata } from "./metadata.js";

export type Decision =
  | { verdict: "allow" }
  | { verdict: "deny"; reason: string; guard: string }
  | { verdict: "cancelled" | "incomplete"; reason: string };

export type ObservationClass = Exclude<BoundaryClass, "prevent">;

/** Only a receipt made before the effect carries a decision. */
export type Claim =
  | (MarksOf<"prevent"> & { decision: Decision; observation_outcome?: never })
  | (MarksOf<ObservationClass> & { decision?: never });

export interface Evidence {
  guard_name: string;
  verdict: boolean;
  details?: string;
}

/** What was asked for. */
export interface ReceiptSubject {
  capability_id: string;
  tool_server: string;
  tool_name: string;
  action: { parameters: JsonObject; parameter_hash: string };
  tool_origin: "caller_executed" | "host_executed_provider_reported" | "host_executed_unmediated" | "chio_internal";
  /** With `redacted`, the hash covers arguments that `parameters` does not show. */
  redaction_mode: "none" | "summary" | "redacted";
  policy_hash: string;
  evidence?: Evidence[];
}

export type ReceiptBody = Claim &
  ReceiptSubject & {
    timestamp: number;
    content_hash: string;
    kernel_key: string;
    metadata?: ReceiptMetadata;
  };

export type Receipt = ReceiptBody & { id: string; signature: string; algorithm?: "ed25519" };

export const OUTCOMES = ["allow", "deny", "cancelled", "incomplete", "observed", "evaluated", "dropped"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export function outcomeOf(claim: Claim): Outcome {
  return claim.decision ? claim.decision.verdict : claim.observation_outcome;
}

/** What a receipt of ours adds to its agent's spend, whether as a charge or as a later adjustment. */
export function spentBy({ metadata }: Pick<Receipt, "metadata">): number {
  return metadata?.financial?.cost_charged ?? metadata?.ledger_event?.spent_units ?? 0;
}

/** The `rcpt-` id that people see. A receipt from another implementation may have only its hash. */
export function shortIdOf(receipt: Receipt): string {
  return receipt.metadata?.chio_receipt_signing_nonce ?? receipt.id;
}
