/** `chio-spend`: the kernel as a library. Receipts are checked with `chio-spend/verify`. */

export { UsageError } from "./core/errors.js";
export { REFUSALS, Refusal, type RefusalCode } from "./core/refusal.js";
export type { AnchorStatus } from "./evidence/anchors/schedule.js";
export type { ComptrollerReport } from "./evidence/comptroller-format.js";
export type { InvoiceReport, InvoiceRow } from "./evidence/invoices/compare.js";
export type { Forecast } from "./evidence/reports/forecast.js";
export type { SpendQuery, SpendReport, SpendRow } from "./evidence/reports/spend.js";
export type { Capability } from "./grants/capability.js";
export type { Guard, GuardAnswer, GuardCall } from "./grants/guards/custom.js";
export type { ApprovalStatus } from "./ledger/approval-status.js";
export type { HoldStatus } from "./ledger/hold-status.js";
export type { AllocationStatus } from "./ledger/pools/status.js";
export type { BudgetStatus } from "./ledger/status.js";
export type { PairHealth, PairHealthStatus } from "./payments/rates.js";
export type { Mismatch, PaymentQuery, PaymentStatus } from "./payments/status.js";
export type { SettlementReport } from "./payments/verifier.js";
export type { AgentHandle } from "./project/agent-handle.js";
export type { Child, ChildTerms } from "./project/delegation.js";
export type { AlertStatus, Alerts } from "./project/evidence/alerts.js";
export type { DescribedReceipt, History, ReceiptQuery } from "./project/evidence/history.js";
export type { InvoiceOptions } from "./project/evidence/invoice.js";
export type { ReceiptLog } from "./project/evidence/receipt-log.js";
export type { Reports } from "./project/evidence/reports.js";
export { auditHint, type HintAudit } from "./project/market/audit.js";
export type { Market } from "./project/market/market.js";
export type { ActivationTerms, ActiveListing, Counterparty, Discovery, FoundListing } from "./project/market/types.js";
export type {
  BuyOptions,
  CheckoutCart,
  CheckoutOrder,
  PurchaseOptions,
  PurchaseResult,
} from "./project/payments/calls.js";
export type { Payments } from "./project/payments/payments.js";
export { type ConfigState, openProject, type Project, type ProjectOptions } from "./project/project.js";
export type { RemoteAgent } from "./project/remote/agent.js";
export { openRemoteProject, type RemoteOptions, type RemoteProject } from "./project/remote/remote.js";
export type { AllocationTerms, Pools } from "./project/store/pools.js";
export type { CallToolOptions, SpendOptions, ToolResult } from "./project/tools/calls.js";
export type { AgentWork, Work } from "./project/work/work.js";
export type { Allocation, ClosingStatement, LedgerIdentity } from "./receipts/allocation.js";
export type { Outcome, Receipt } from "./receipts/receipt.js";
export type { Hold } from "./tools/held-function.js";
export {
  checkNonce,
  type PresentedCall,
  type RedeemedCall,
  ToolGate,
  type ToolGateOptions,
} from "./tools/tool-gate.js";
export type * from "./work/documents.js";
