import { uptimeMs } from "../core/clock.js";
import { withDeadline } from "../core/deadline.js";
import { noteCall } from "../core/give-way.js";
import { CLOSE_PATIENCE_MS, LEASE_SWEEP_MS, MAX_CALLS_IN_FLIGHT } from "../core/limits.js";
import { Refusal } from "../core/refusal.js";
import type { Resource } from "../core/resource.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Cost } from "../ledger/quote.js";
import type { NonceSeal } from "../ledger/rows.js";
import { lineageOf } from "../ledger/rules/accounts.js";
import { type Caller, checkScope, checkStanding } from "../ledger/rules/admission.js";
import { close } from "../ledger/rules/close.js";
import { headOf } from "../ledger/rules/log.js";
import { type Presentation, reconcile, redeem } from "../ledger/rules/nonces.js";
import { sweep } from "../ledger/rules/recovery.js";
import type { ExecutionNonce } from "../receipts/nonce.js";
import type { SealedReceipt } from "../receipts/sealing.js";
import { Admission, type Held, type PolicySource } from "./admission.js";
import { Backlog, isStoreFailure } from "./backlog.js";
import { type Call, type DeniedCall, Hangup, type Outcome, Permit, type Plan } from "./call.js";

export type { PolicySource };

export interface CallResult {
  outcome: Outcome;
  receipt: SealedReceipt;
}

const CALLER_LEFT: Outcome = { kind: "not_sent", reason: "the caller left before dispatch" };
const LEASE_RAN_OUT: Outcome = { kind: "not_sent", reason: "the lease ran out before dispatch" };
const KEY_UNREADABLE: Outcome = { kind: "not_sent", reason: "the signing key could not be read" };

/** The one path of every paid action: admit, hold, dispatch, close, sign. It retries nothing that it has sent. */
export class Kernel {
  readonly #ledger: Ledger;
  readonly #policy: PolicySource;
  readonly #backlog: Backlog;
  readonly #admission: Admission;
  readonly #sweeper: NodeJS.Timeout;
  #isSweeping = false;
  #callsInFlight = 0;
  #drained: Promise<void> | undefined;
  #onIdle = () => {};
  readonly #isAlone = () => this.#callsInFlight <= 1;

  constructor(ledger: Ledger, policy: PolicySource) {
    this.#ledger = ledger;
    this.#policy = policy;
    this.#backlog = new Backlog(ledger);
    this.#admission = new Admission(ledger, policy, this.#backlog, this.#isAlone);
    this.#sweeper = setInterval(() => void this.#sweep(), LEASE_SWEEP_MS).unref();
  }

  /**
   * Resolves once the call's outcome and receipt are durable, and throws a Refusal if it was never
   * dispatched. `plan` reads the policy, and runs again if that turns out to have changed.
   */
  run(caller: Caller, plan: () => Call | DeniedCall, hangup = new Hangup()): Promise<CallResult> {
    return this.#inFlight(async () => {
      for (;;) {
        const held = await this.#admission.hold(caller, plan, hangup);
        const permit = this.#permitFor(held);
        // A process that was paused for long may have been taken for dead, and its hold settled. It takes a new one.
        const isLeased = Date.now() < held.dispatchBeforeMs && uptimeMs() < held.dispatchBeforeUptimeMs;
        const dispatched = isLeased ? dispatch(held.call, permit, hangup) : LEASE_RAN_OUT;
        // With nothing else to do, this thread signs while the other side works.
        if (this.#isAlone()) setImmediate(() => permit.signature);
        const outcome = await dispatched;
        const nonceSeal = { signature: permit.signature, kernelKey: held.kernelKey };
        const receipt = await this.close(held.nonce.reserved_hold_id, outcome, nonceSeal);
        if (isLeased) return { outcome, receipt };
      }
    });
  }

  /** Holds the worst case of a call that something else will run. No timer ever releases that hold. */
  reserve(
    caller: Caller,
    plan: () => Plan | DeniedCall,
    hangup = new Hangup(),
  ): Promise<{ nonce: ExecutionNonce; receipt: SealedReceipt }> {
    return this.#inFlight(async () => {
      const held = await this.#admission.hold(caller, plan, hangup, true);
      const { nonce, receipt } = held;
      if (!receipt) throw new Error("the ledger signed no receipt for a reservation");
      if (!hangup.hasHappened) return { nonce: this.#permitFor(held).nonce, receipt };
      const { id } = await this.close(nonce.reserved_hold_id, CALLER_LEFT);
      throw new Refusal("not_sent", "The caller left before it was given its nonce.", { receiptId: id });
    });
  }

  async redeem(presented: Presentation): Promise<void> {
    await this.#ledger.commit(redeem, presented);
  }

  reconcile(report: Presentation & { cost: Cost; contentHash: string }): Promise<SealedReceipt> {
    return this.#ledger.commit(reconcile, report);
  }

  /** Records how a hold's call ended. If the store is failing, the attempts go on after this gives up. */
  async close(holdId: string, outcome: Outcome, nonceSeal?: NonceSeal): Promise<SealedReceipt> {
    const receipt = await this.#ledger
      .commit(close, { holdId, outcome, nonceSeal }, this.#isAlone())
      .catch((error: unknown) => {
        if (!isStoreFailure(error)) throw error;
        return withDeadline(this.#backlog.add(holdId, outcome), CLOSE_PATIENCE_MS, () => {
          throw new Refusal("store_unavailable", `${error.message} The call's hold stays until its cost is recorded.`);
        });
      });
    if (!receipt) throw new Error(`the ledger has no record of ${holdId}`);
    return receipt;
  }

  /** Admits an action that costs nothing and leaves no receipt, and brings the policy up to date for it. */
  async admitFree(caller: Caller, resources: Resource[] = []): Promise<(resource: Resource) => boolean> {
    const { lineage, denial, revision } = await this.#ledger.read((view) => {
      const lineage = lineageOf(view, caller.agent);
      const denial = checkStanding(view, lineage, caller) ?? checkScope(lineage, resources);
      return { lineage, denial, revision: headOf(view).policyRevision };
    });
    if (denial) throw new Refusal(denial.code, denial.message);
    if (revision !== this.#policy.revision) await this.#policy.refresh();
    return (resource) => checkScope(lineage, [resource]) === undefined;
  }

  /** Takes no more calls, and resolves when those in flight have ended. */
  drain(): Promise<void> {
    this.#drained ??= new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#callsInFlight === 0) resolve();
    });
    return this.#drained;
  }

  cancelWaiting(): void {
    this.#admission.cancelWaiting();
  }

  async stop(): Promise<void> {
    clearInterval(this.#sweeper);
    await this.#backlog.stop();
  }

  #permitFor(held: Held<unknown>): Permit {
    try {
      return new Permit(held, this.#ledger.keyring.signerFor(held.kernelKey));
    } catch (error) {
      this.#backlog.add(held.nonce.reserved_hold_id, KEY_UNREADABLE).catch(() => {});
      throw error;
    }
  }

  async #inFlight<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#drained) throw new Refusal("shutting_down", "The gateway is shutting down.");
    if (this.#callsInFlight >= MAX_CALLS_IN_FLIGHT) {
      throw new Refusal("overloaded", `The gateway has ${MAX_CALLS_IN_FLIGHT} calls in flight.`, {
        retryAfterSeconds: 1,
      });
    }
    this.#callsInFlight++;
    noteCall();
    try {
      return await work();
    } finally {
      if (--this.#callsInFlight === 0) this.#onIdle();
    }
  }

  async #sweep(): Promise<void> {
    if (this.#isSweeping) return;
    this.#isSweeping = true;
    try {
      while ((await this.#ledger.commit(sweep, null, this.#isAlone())) > 0);
    } catch (error) {
      // Callers hear of a failing store, and the next sweep tries again.
      if (!isStoreFailure(error)) throw error;
    } finally {
      this.#isSweeping = false;
    }
  }
}

async function dispatch(call: Call, permit: Permit, hangup: Hangup): Promise<Outcome> {
  if (hangup.hasHappened) return CALLER_LEFT;
  try {
    return await call.dispatch(permit);
  } catch {
    // The error's text could hold anything, and a receipt holds no prompt or secret.
    return { kind: "unknown", reason: "the dispatch failed unexpectedly" };
  }
}
