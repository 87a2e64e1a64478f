/** `chio-spend`: the kernel as a library. Receipts are checked with `chio-spend/verify`. */

export { UsageError } from "./core/errors.js";
export { REFUSALS, Refusal, type RefusalCode } from "./core/refusal.js";
export type { BudgetStatus, HoldStatus } from "./ledger/status.js";
export type { AgentHandle } from "./project/agent-handle.js";
export type { DescribedReceipt, History, ReceiptQuery } from "./project/history.js";
export { type ConfigState, openProject, type Project, type ProjectOptions } from "./project/project.js";
export type { Outcome, Receipt } from "./receipts/receipt.js";
