import { withDeadline } from "../core/deadline.js";
import { uuid7 } from "../core/ids.js";
import { CLOSE_PATIENCE_MS, LEASE_SWEEP_MS } from "../core/limits.js";
import { Refusal, type RefusalData } from "../core/refusal.js";
import type { Resource } from "../core/resource.js";
import type { Ledger } from "../ledger/ledger.js";
import { lineageOf } from "../ledger/rules/accounts.js";
import { type Caller, checkScope, checkStanding } from "../ledger/rules/admission.js";
import { type Authorization, authorize, type HoldRequest } from "../ledger/rules/authorize.js";
import { close } from "../ledger/rules/close.js";
import { headOf, idsOf } from "../ledger/rules/log.js";
import { sweep } from "../ledger/rules/recovery.js";
import type { Ticket } from "../ledger/writer.js";
import type { SealedReceipt } from "../receipts/sealing.js";
import { Backlog, isStoreFailure } from "./backlog.js";
import { type Call, type DeniedCall, Hangup, type Outcome, type Permit } from "./call.js";

/** The policy that calls are planned under. Each transaction checks that it is still the store's. */
export interface PolicySource {
  readonly revision: number;
  refresh(): Promise<void>;
}

export interface CallResult {
  outcome: Outcome;
  receipt: SealedReceipt;
}

/** The one path of every paid action: admit, hold, dispatch, close, sign. It retries nothing that it has sent. */
export class Kernel {
  readonly #ledger: Ledger;
  readonly #policy: PolicySource;
  readonly #backlog: Backlog;
  readonly #sweeper: NodeJS.Timeout;
  #isSweeping = false;
  #callsInFlight = 0;
  readonly #undecided = new Set<Ticket<Authorization>>();
  #isCancelling = false;
  #drained: Promise<void> | undefined;
  #onIdle = () => {};

  constructor(ledger: Ledger, policy: PolicySource) {
    this.#ledger = ledger;
    this.#policy = policy;
    this.#backlog = new Backlog(ledger);
    this.#sweeper = setInterval(() => void this.#sweep(), LEASE_SWEEP_MS).unref();
  }

  /**
   * Resolves once the call's outcome and receipt are durable, and throws a Refusal if it was never
   * dispatched. `plan` reads the policy, and runs again if that turns out to have changed.
   */
  async run(caller: Caller, plan: () => Call | DeniedCall, hangup = new Hangup()): Promise<CallResult> {
    if (this.#drained) throw new Refusal("shutting_down", "The gateway is shutting down.");
    this.#callsInFlight++;
    try {
      const { call, permit } = await this.#hold(caller, plan, hangup);
      const outcome = await dispatch(call, permit, hangup);
      return { outcome, receipt: await this.#close(permit.nonce.reserved_hold_id, outcome) };
    } finally {
      if (--this.#callsInFlight === 0) this.#onIdle();
    }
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

  /** Ends the wait of every call that has no hold yet. */
  cancelWaiting(): void {
    this.#isCancelling = true;
    for (const ticket of this.#undecided) ticket.cancel();
  }

  async stop(): Promise<void> {
    clearInterval(this.#sweeper);
    await this.#backlog.stop();
  }

  async #hold(caller: Caller, plan: () => Call | DeniedCall, hangup: Hangup): Promise<{ call: Call; permit: Permit }> {
    const arrivedMs = performance.now();
    const newAttempt = (): Attempt => ({
      policyRevision: this.#policy.revision,
      call: plan(),
      tighten: "before_waiting",
    });
    for (let attempt = newAttempt(); ; ) {
      const answer = await this.#authorize(holdRequest(caller, attempt, performance.now() - arrivedMs), hangup);
      const { call } = attempt;
      if (answer.status === "refused") throw withAdvice(answer.refusal, call);
      if (answer.status === "stale") {
        await this.#policy.refresh();
        attempt = newAttempt();
      } else if ("denial" in call) {
        throw new Error("the ledger admitted a call that was already denied");
      } else if (answer.status === "tight") {
        const tighter = await call.tighten?.(answer);
        // Room can shrink while the call waits, so one that became smaller may be asked to do so again.
        attempt = {
          ...attempt,
          call: tighter ?? call,
          tighten: tighter || answer.isAffordable ? "before_refusing" : undefined,
        };
      } else if (Date.now() < answer.dispatchBeforeMs) {
        return { call, permit: { nonce: answer.nonce, heldUnits: answer.units } };
      } else {
        // This process was paused for so long that another may have taken it for dead, and the hold for settled.
        await this.#close(answer.nonce.reserved_hold_id, {
          kind: "not_sent",
          reason: "the lease ran out before dispatch",
        });
      }
    }
  }

  async #authorize(ask: HoldRequest, hangup: Hangup): Promise<Authorization> {
    if (!this.#backlog.isEmpty) await this.#backlog.flush();
    const ticket = this.#ledger.submit(authorize, ask);
    if (hangup.hasHappened || this.#isCancelling) ticket.cancel();
    this.#undecided.add(ticket);
    hangup.listener = ticket.cancel;
    try {
      return await ticket.result;
    } catch (error) {
      if (!isStoreFailure(error)) throw error;
      // A commit that failed may still have taken effect, and such a hold must not stay behind.
      const outcome = { kind: "not_sent", reason: "the store failed before dispatch" } as const;
      this.#backlog.add(idsOf(ask.callId).hold, outcome).catch(() => {});
      throw new Refusal("store_unavailable", `${error.message} Nothing was sent.`);
    } finally {
      hangup.listener = undefined;
      this.#undecided.delete(ticket);
    }
  }

  async #close(holdId: string, outcome: Outcome): Promise<SealedReceipt> {
    const receipt = await this.#ledger.commit(close, { holdId, outcome }).catch((error: unknown) => {
      if (!isStoreFailure(error)) throw error;
      return withDeadline(this.#backlog.add(holdId, outcome), CLOSE_PATIENCE_MS, () => {
        throw new Refusal("store_unavailable", `${error.message} The call's hold stays until its cost is recorded.`);
      });
    });
    if (!receipt) throw new Error(`the ledger has no record of ${holdId}`);
    return receipt;
  }

  async #sweep(): Promise<void> {
    if (this.#isSweeping) return;
    this.#isSweeping = true;
    try {
      while ((await this.#ledger.commit(sweep, null)) > 0);
    } catch (error) {
      // Callers hear of a failing store, and the next sweep tries again.
      if (!isStoreFailure(error)) throw error;
    } finally {
      this.#isSweeping = false;
    }
  }
}

interface Attempt extends Pick<HoldRequest, "policyRevision" | "tighten"> {
  call: Call | DeniedCall;
}

function holdRequest(caller: Caller, { call, policyRevision, tighten }: Attempt, waitedMs: number): HoldRequest {
  const ask: HoldRequest = { callId: uuid7(), caller, request: call.request, policyRevision, waitedMs };
  if ("denial" in call) {
    ask.denial = call.denial;
  } else {
    ask.quote = call.quote;
    ask.tighten = call.tighten && tighten;
  }
  return ask;
}

async function dispatch(call: Call, permit: Permit, hangup: Hangup): Promise<Outcome> {
  if (hangup.hasHappened) return { kind: "not_sent", reason: "the caller left before dispatch" };
  try {
    return await call.dispatch(permit);
  } catch {
    // The error's text could hold anything, and a receipt holds no prompt or secret.
    return { kind: "unknown", reason: "the dispatch failed unexpectedly" };
  }
}

function withAdvice(refusal: RefusalData, call: Call | DeniedCall): Refusal {
  const advice = refusal.roomUnits === undefined || "denial" in call ? undefined : call.advise?.(refusal.roomUnits);
  return Refusal.from(advice ? { ...refusal, message: `${refusal.message} ${advice}` } : refusal);
}
