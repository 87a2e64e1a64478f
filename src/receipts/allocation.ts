/** The one ledger that may spend an allocation. */
export interface LedgerIdentity {
  ledger_id: string;
  kernel_key: string;
  /** The physical store's fingerprint, which differs for a copy or a restored backup. */
  store: string;
}

/** A slice of a pool's budget. The signed allocation is the pool's `allocation_granted` receipt, which carries this. */
export interface Allocation {
  id: string;
  /** The pool's budget that holds the slice. */
  budget: string;
  units: number;
  /** Unix seconds. Absent if none of the pool's budgets has a window. */
  expires_at?: number;
  holder: LedgerIdentity;
}

/** The holder's account of an allocation that it has closed, in total. The `allocation_closed` receipt carries this. */
export interface ClosingStatement {
  allocation_id: string;
  /** With overruns, so it can be above the allocation. */
  spent_units: number;
  /** Open and unknown holds, which the pool goes on holding. */
  held_units: number;
  /** The size of the holder's log when the totals were taken. A larger one replaces a smaller. */
  log_size: number;
  receipt_count: number;
  /** The SHA-256 of the ids of the receipts handed back, in order. */
  receipts_hash: string;
}

/** The name under which an allocation is a budget in its holder's ledger. No agent's name has a space. */
export function budgetNameOf(allocationId: string): string {
  return `allocation ${allocationId}`;
}
