import { uptimeMs } from "../core/clock.js";
import { uuid7 } from "../core/ids.js";
import { MAX_UNDECIDED_CALLS_PER_AGENT } from "../core/limits.js";
import { Refusal, type RefusalData } from "../core/refusal.js";
import { Registry } from "../core/registry.js";
import { familyOf } from "../core/resource.js";
import type { Guards } from "../grants/guard.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Caller } from "../ledger/rules/admission.js";
import { authorize } from "../ledger/rules/authorize.js";
import type { Authorization, HoldRequest } from "../ledger/rules/hold-request.js";
import { idsOf } from "../ledger/rules/log.js";
import type { Ticket } from "../ledger/writer.js";
import { type Backlog, isStoreFailure } from "./backlog.js";
import type { DeniedCall, Hangup, Plan } from "./call.js";
import { Screening } from "./screening.js";

/** The policy that calls are planned under. Each transaction checks that it is still the store's. */
export interface PolicySource {
  readonly revision: number;
  readonly guards: Guards;
  refresh(): Promise<void>;
}

export type Held<Planned> = Extract<Authorization, { status: "held" }> & { call: Planned };

/** The way from a plan to a durable hold: guards, then the ledger, with a smaller quote or a newer policy if it asks. */
export class Admission {
  readonly #ledger: Ledger;
  readonly #policy: PolicySource;
  readonly #backlog: Backlog;
  readonly #screening: Screening;
  readonly #tickets = new Registry<Ticket<Authorization>>();
  readonly #undecidedByFamily = new Map<string, number>();
  #isCancelling = false;

  constructor(
    ledger: Ledger,
    policy: PolicySource,
    backlog: Backlog,
    private readonly isAlone: () => boolean,
  ) {
    this.#ledger = ledger;
    this.#policy = policy;
    this.#backlog = backlog;
    this.#screening = new Screening(ledger);
  }

  async hold<Planned extends Plan>(
    caller: Caller,
    plan: () => Planned | DeniedCall,
    hangup: Hangup,
    isUndriven?: true,
  ): Promise<Held<Planned>> {
    // An agent shares its place in the queue with all that it has delegated to.
    const family = familyOf(caller.agent);
    const undecided = this.#undecidedByFamily.get(family) ?? 0;
    if (undecided >= MAX_UNDECIDED_CALLS_PER_AGENT) {
      throw new Refusal("overloaded", `${family} has ${undecided} calls awaiting a decision.`, {
        retryAfterSeconds: 1,
      });
    }
    this.#undecidedByFamily.set(family, undecided + 1);
    try {
      const arrivedMs = uptimeMs();
      for (;;) {
        const held = await this.#tryUnderOnePolicy(caller, plan, hangup, arrivedMs, isUndriven);
        if (held) return held;
        await this.#policy.refresh();
      }
    } finally {
      this.#undecidedByFamily.set(family, (this.#undecidedByFamily.get(family) ?? 1) - 1);
    }
  }

  /** Ends the wait of every call that has no hold yet. */
  cancelWaiting(): void {
    this.#isCancelling = true;
    for (const ticket of this.#tickets.values()) ticket.cancel();
  }

  /** Undefined if the policy changed before the call was decided. */
  async #tryUnderOnePolicy<Planned extends Plan>(
    caller: Caller,
    plan: () => Planned | DeniedCall,
    hangup: Hangup,
    arrivedMs: number,
    isUndriven: true | undefined,
  ): Promise<Held<Planned> | undefined> {
    const policyRevision = this.#policy.revision;
    const planned = plan();
    let call = "denial" in planned ? undefined : planned;
    const { denial, evidence } =
      "denial" in planned ? { denial: planned.denial } : await this.#screening.screen(caller, planned, this.#policy);
    call?.input.onScreened?.();
    let tighten: HoldRequest["tighten"] = call?.tighten && "before_waiting";
    for (;;) {
      const { request } = call ?? planned;
      const waitedMs = uptimeMs() - arrivedMs;
      const quote = call?.quote;
      const ask = {
        callId: uuid7(),
        caller,
        request,
        policyRevision,
        quote,
        evidence,
        denial,
        tighten,
        waitedMs,
        isUndriven,
      };
      const answer = await this.#authorize(ask, hangup);
      if (answer.status === "stale") return undefined;
      if (answer.status === "refused") throw withAdvice(answer.refusal, call);
      if (!call) throw new Error("the ledger admitted a call that was already denied");
      if (answer.status === "held") return Object.assign(answer, { call });
      const tighter = (await call.tighten?.(answer)) as Planned | undefined;
      // Room can shrink while the call waits, so one that may yet fit can be asked again.
      tighten = tighter || answer.isAffordable ? "before_refusing" : undefined;
      call = tighter ?? call;
    }
  }

  async #authorize(ask: HoldRequest, hangup: Hangup): Promise<Authorization> {
    if (!this.#backlog.isEmpty) await this.#backlog.flush();
    const ticket = this.#ledger.submit(authorize, ask, this.isAlone());
    if (hangup.hasHappened || this.#isCancelling) ticket.cancel();
    const place = this.#tickets.add(ticket);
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
      this.#tickets.take(place);
    }
  }
}

function withAdvice(refusal: RefusalData, call: Plan | undefined): Refusal {
  const advice = refusal.roomUnits === undefined ? undefined : call?.advise?.(refusal.roomUnits);
  return Refusal.from(advice ? { ...refusal, message: `${refusal.message} ${advice}` } : refusal);
}
