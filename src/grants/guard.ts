import type { Resource } from "../core/resource.js";
import type { Evidence } from "../receipts/receipt.js";
import type { Constraint } from "./capability.js";

/** What guards see of a call before any hold. None of it is stored. */
export interface GuardedCall {
  agent: string;
  resource: Resource;
  alsoReaches?: Resource[];
  arguments: unknown;
  sizeBytes: number;
  quoteUnits?: number;
  seller?: string;
  /** Those of the matching grant of the agent and of every ancestor. */
  constraints: Constraint[];
}

export interface Guards {
  /** Every verdict goes on the receipt, and the first false one denies the call. */
  check(call: GuardedCall): Evidence[] | Promise<Evidence[]>;
}
