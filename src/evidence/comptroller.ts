import { AUDIT_BATCH_RECEIPTS, DEFAULT_CITED_CHARGES } from "../core/limits.js";
import { SCALED_CURRENCY } from "../core/money.js";
import { receiptPages } from "../ledger/history.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Financial, LedgerEvent } from "../receipts/metadata.js";
import { type AuditOptions, auditExport } from "./audit/audit.js";
import type { BudgetPosition } from "./audit/budget.js";
import type { Facts, HoldFacts } from "./audit/examine.js";
import {
  type CitedCharge,
  COMPTROLLER_SCHEMA,
  type ComptrollerFilters,
  type ComptrollerReport,
  type ExposurePosition,
} from "./comptroller-format.js";
import { checkpointNow } from "./log/checkpoints.js";

export interface ComptrollerOptions extends ComptrollerFilters, Pick<AuditOptions, "threads" | "onProgress"> {
  /** How many of the newest charges to cite. */
  limit?: number;
}

/** The report is a reader of an audit, so the two cannot count differently, and no stored total is believed. */
export async function comptrollerReport(
  ledger: Ledger,
  key: string,
  options: ComptrollerOptions,
): Promise<ComptrollerReport> {
  const { agent, since, until, limit = DEFAULT_CITED_CHARGES, ...running } = options;
  const filters = { agent, since, until };
  const { size, note } = await checkpointNow(ledger);
  const tally = new Tally(filters, limit);
  const audit = await auditExport(logUpTo(ledger, size), {
    ...running,
    checkpoints: [note],
    key,
    onReceipt: (facts) => tally.add(facts),
  });
  const budgets = audit.budgets.filter((budget) => tally.isInFamily(budget.name) && overlaps(budget, filters));
  const rows = tally.newestCharges();
  const { settled, pending, failed } = tally.payments;
  return {
    schema: COMPTROLLER_SCHEMA,
    generatedAt: Math.floor(Date.now() / 1000),
    filters,
    exposurePositions: [tally.position],
    decisionSummary: tally.decisions,
    settlementReconciliation: {
      matchingReceipts: settled + pending + failed,
      settledReceipts: settled,
      pendingReceipts: pending,
      failedReceipts: failed,
    },
    budgetUtilization: {
      matchingBudgets: new Set(budgets.map(({ name }) => name)).size,
      exhaustedCount: budgets.filter(({ spent, held, limit }) => spent + held >= limit).length,
      rows: budgets.map(({ name, window, limit, spent, held }) => ({
        name,
        window,
        limitUnits: limit,
        spentUnits: spent,
        heldUnits: held,
      })),
    },
    executionNonceRef: rows[0]?.executionNonceRef ?? null,
    holdRef: rows[0]?.holdRef ?? null,
    charges: { count: tally.chargeCount, truncated: tally.chargeCount > rows.length, rows },
    checkpoint: note,
    findings: audit.findings,
  };
}

async function* logUpTo(ledger: Ledger, size: number) {
  // A longer page would often outlive the young heap, and lie in the old one as garbage.
  for await (const page of receiptPages(ledger, 0, AUDIT_BATCH_RECEIPTS)) {
    for (const { seq, json } of page) if (seq <= size) yield { line: seq, text: json };
  }
}

function overlaps(
  { window }: BudgetPosition,
  { since = 0, until = Number.POSITIVE_INFINITY }: ComptrollerFilters,
): boolean {
  if (window === "life") return true;
  const [startMs = 0, endMs = 0] = window.split("/").map(Date.parse);
  return startMs < until * 1000 && since * 1000 < endMs;
}

type Status = Financial["settlement_status"];

const COLUMN = {
  not_applicable: "settledUnits",
  settled: "settledUnits",
  pending: "pendingUnits",
  failed: "failedUnits",
} as const;

class Tally {
  readonly position: ExposurePosition = {
    currency: SCALED_CURRENCY,
    governedMaxExposureUnits: 0,
    reservedUnits: 0,
    settledUnits: 0,
    pendingUnits: 0,
    failedUnits: 0,
    adjustmentUnits: 0,
  };
  readonly decisions = { allowCount: 0, denyCount: 0, cancelledCount: 0, incompleteCount: 0 };
  readonly payments: Record<Status, number> = { not_applicable: 0, settled: 0, pending: 0, failed: 0 };
  chargeCount = 0;
  /** A ring, so that each is let go as early as it can be. */
  readonly #cited: CitedCharge[] = [];
  readonly #parents = new Map<string, string | undefined>();
  /** What is left of each hold that the filters let in. */
  readonly #reserved = new Map<string, number>();
  /** Pending payments by hold, each with its charge if it has one. */
  readonly #pending = new Map<string, CitedCharge | undefined>();

  constructor(
    private readonly filters: ComptrollerFilters,
    private readonly limit: number,
  ) {}

  newestCharges(): CitedCharge[] {
    const oldest = this.chargeCount % this.limit;
    return [...this.#cited.slice(oldest), ...this.#cited.slice(0, oldest)].reverse();
  }

  isInFamily(name: string | undefined): boolean {
    const { agent } = this.filters;
    let member = name;
    // Bounded, since a log that has been tampered with could make the parents a ring.
    for (let steps = this.#parents.size; steps > 0 && member !== undefined && member !== agent; steps--)
      member = this.#parents.get(member);
    return agent === undefined || member === agent;
  }

  add(facts: Facts): void {
    const { since = 0, until = Number.POSITIVE_INFINITY } = this.filters;
    const { outcome, hold, event, timestamp } = facts;
    for (const { name, parent } of event?.terms ?? []) this.#parents.set(name, parent);
    // The report is as of `until`, so a later settlement changes nothing in it.
    if (timestamp >= until) return;
    const isMatch = timestamp >= since && this.isInFamily(facts.agent);
    if (event) this.#addEvent(event, isMatch);
    // A caller-run call has one receipt for its hold and one for its end, and is one decision to allow.
    const isEndOfReserved = hold !== undefined && this.#reserved.has(hold.id);
    if (hold && (isMatch || isEndOfReserved)) this.#addCall(facts, hold);
    const counter = `${outcome}Count` as keyof Tally["decisions"];
    if (isMatch && counter in this.decisions && !(isEndOfReserved && outcome === "allow")) this.decisions[counter]++;
  }

  #addCall(facts: Facts, hold: HoldFacts): void {
    if (!this.#reserved.has(hold.id)) this.position.governedMaxExposureUnits += hold.exposure;
    this.#reserve(hold.id, hold.isClosed ? undefined : hold.exposure);
    const status = facts.settlement ?? "not_applicable";
    if (this.#pending.delete(hold.id)) this.payments.pending--;
    this.payments[status]++;
    const charge = facts.charged === undefined ? undefined : this.#cite(facts, hold, facts.charged, status);
    if (status === "pending") this.#pending.set(hold.id, charge);
  }

  #cite(
    { id, timestamp, agent, resource }: Facts,
    hold: HoldFacts,
    chargedUnits: number,
    settlementStatus: Status,
  ): CitedCharge {
    const charge = {
      receiptId: id,
      executionNonceRef: hold.nonceId,
      holdRef: hold.id,
      timestamp,
      agent,
      resource,
      chargedUnits,
      settlementStatus,
    };
    this.position[COLUMN[settlementStatus]] += chargedUnits;
    this.#cited[this.chargeCount++ % this.limit] = charge;
    return charge;
  }

  #addEvent(
    { hold_id: id = "", spent_units = 0, held_units = 0, released_units = 0, settlement }: LedgerEvent,
    isMatch: boolean,
  ): void {
    if (isMatch) {
      this.position.adjustmentUnits += spent_units;
      this.position.governedMaxExposureUnits += held_units;
    }
    if (this.#reserved.has(id) || (isMatch && held_units > 0)) {
      this.#reserve(id, (this.#reserved.get(id) ?? 0) + held_units - released_units || undefined);
    }
    const charge = this.#pending.get(id);
    if (!settlement || !this.#pending.delete(id)) return;
    this.payments.pending--;
    this.payments[settlement.settlement_status]++;
    if (!charge) return;
    charge.settlementStatus = settlement.settlement_status;
    this.position.pendingUnits -= charge.chargedUnits;
    this.position[COLUMN[charge.settlementStatus]] += charge.chargedUnits;
  }

  #reserve(id: string, units: number | undefined): void {
    this.position.reservedUnits += (units ?? 0) - (this.#reserved.get(id) ?? 0);
    if (units === undefined) this.#reserved.delete(id);
    else this.#reserved.set(id, units);
  }
}
