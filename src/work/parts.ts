import type { Kernel, PolicySource } from "../kernel/kernel.js";
import type { Ledger } from "../ledger/ledger.js";
import type { EscrowRail } from "../payments/escrow/rail.js";
import type { PaymentPolicy } from "../payments/settings.js";
import type { Settlements } from "../payments/settlements.js";
import type { Evaluation } from "./evaluator-command.js";
import type { WorkSettings } from "./settings.js";

/** What verifiable work is built on, in one process. */
export interface WorkParts extends Pick<Evaluation, "directory" | "environment"> {
  ledger: Ledger;
  kernel: Kernel;
  policy: PolicySource & { readonly payments: PaymentPolicy; readonly work?: WorkSettings };
  settlements: Settlements;
  rail: EscrowRail;
}
