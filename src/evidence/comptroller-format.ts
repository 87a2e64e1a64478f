import type { Financial } from "../receipts/metadata.js";
import type { Finding } from "./audit/findings.js";

export const COMPTROLLER_SCHEMA = "chio.comptroller.surface-report.v1";

/** Amounts are whole units of the position's currency. */
export interface ComptrollerReport {
  schema: typeof COMPTROLLER_SCHEMA;
  /** Unix seconds. */
  generatedAt: number;
  filters: ComptrollerFilters;
  exposurePositions: ExposurePosition[];
  decisionSummary: { allowCount: number; denyCount: number; cancelledCount: number; incompleteCount: number };
  /** Payments, each by its latest state. */
  settlementReconciliation: {
    matchingReceipts: number;
    settledReceipts: number;
    pendingReceipts: number;
    failedReceipts: number;
  };
  budgetUtilization: { matchingBudgets: number; exhaustedCount: number; rows: BudgetUse[] };
  /** The nonce and the hold of the newest charge, or null if there is none. */
  executionNonceRef: string | null;
  holdRef: string | null;
  /** Receipts that pass the authoritative-spend check. The rows are the newest, newest first. */
  charges: { count: number; truncated: boolean; rows: CitedCharge[] };
  /** The signed note over the receipts that the report was made from. */
  checkpoint: string;
  /** What an audit of those receipts found wrong. */
  findings: Finding[];
}

export interface ComptrollerFilters {
  /** With its descendants. */
  agent?: string;
  /** Unix seconds: `since <= timestamp < until`. */
  since?: number;
  until?: number;
}

export interface ExposurePosition {
  currency: string;
  /** The worst cases that were held, each hold once. */
  governedMaxExposureUnits: number;
  /** Still held. Calls in flight have no receipt yet, and are left out. */
  reservedUnits: number;
  /** Authoritative spend that has been paid, or needs no rail. */
  settledUnits: number;
  /** Authoritative spend whose payment is not yet proven. */
  pendingUnits: number;
  /** Authoritative spend whose payment then failed. Its refund is among the adjustments. */
  failedUnits: number;
  /** Observed afterwards, and never authoritative: overruns, corrections, settled holds and rails' late answers. */
  adjustmentUnits: number;
}

export interface BudgetUse {
  name: string;
  window: string;
  limitUnits: number;
  spentUnits: number;
  heldUnits: number;
}

export interface CitedCharge {
  receiptId: string;
  executionNonceRef: string;
  holdRef: string;
  timestamp: number;
  agent?: string;
  resource: string;
  chargedUnits: number;
  settlementStatus: Financial["settlement_status"];
}
