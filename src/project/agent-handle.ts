import type { Ledger } from "../ledger/ledger.js";
import type { Caller } from "../ledger/rules/admission.js";
import { type BudgetStatus, budgetOf } from "../ledger/status.js";
import { inProcessFetch } from "../models/gateway/fetch.js";
import type { Runtime } from "./runtime.js";

/** One agent, in this process. Revoking the agent ends the handle as it does a key. */
export class AgentHandle {
  readonly name: string;
  /** Give this to a provider's SDK, and its calls go through the kernel with no server. */
  readonly fetch: typeof fetch;
  readonly #ledger: Ledger;

  /** @internal */
  constructor(caller: Caller, ledger: Ledger, runtime: Runtime) {
    this.name = caller.agent;
    this.#ledger = ledger;
    this.fetch = inProcessFetch((request, response) => runtime.models.handle(caller, request, response));
  }

  budget(): Promise<BudgetStatus> {
    return budgetOf(this.#ledger, this.name);
  }
}
