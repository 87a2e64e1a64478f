import { MAX_GUARD_ATTEMPTS, MAX_NOTE_LENGTH } from "../../core/limits.js";
import { formatResource } from "../../core/resource.js";
import type { Evidence } from "../../receipts/receipt.js";
import type { GuardedCall } from "../guard.js";
import type { GuardCall } from "./custom.js";
import { type Answer, GuardWorker } from "./guard-worker.js";
import { deny, pass, type Verdict } from "./verdict.js";

/** A guard file as the policy stores it. Gateways run this code, and never what is on their own disks. */
export interface GuardProgram {
  file: string;
  timeoutMs: number;
  code: string;
}

const FAILURES = {
  threw: "the guard threw an error",
  nonsense: "the guard answered neither true, false nor { allow, reason }",
  not_loaded: "the guard failed to load, or its default export is not a function",
  timed_out: "the guard did not answer in time",
  crashed: "the guard's thread stopped",
  not_begun: "the guard was stuck on other calls",
};

/** Asks a guard file about calls. Anything but a clear yes denies. */
export class FileGuard {
  #worker: GuardWorker | undefined;
  #callsInFlight = 0;
  #isClosed = false;

  constructor(private readonly program: GuardProgram) {}

  async check({ agent, resource, arguments: args, sizeBytes, quoteUnits, seller }: GuardedCall): Promise<Evidence> {
    const call = { agent, resource: formatResource(resource), ...resource, sizeBytes, quoteUnits, seller };
    this.#callsInFlight++;
    try {
      return { guard_name: this.program.file, ...this.#verdictOf(await this.#ask({ ...call, arguments: args })) };
    } catch {
      return { guard_name: this.program.file, ...deny("the call could not be passed to the guard") };
    } finally {
      this.#callsInFlight--;
      if (this.#isClosed) this.close();
    }
  }

  /** Calls that are being checked still get their answers. */
  close(): void {
    this.#isClosed = true;
    if (this.#callsInFlight === 0) this.#worker?.retire();
  }

  async #ask(call: GuardCall): Promise<Answer> {
    const { file, code, timeoutMs } = this.program;
    for (let attempt = 1; ; attempt++) {
      if (!this.#worker || this.#worker.isRetired) this.#worker = new GuardWorker(file, code);
      const answer = await this.#worker.ask(call, timeoutMs);
      if (answer.outcome !== "not_begun" || attempt === MAX_GUARD_ATTEMPTS) return answer;
    }
  }

  #verdictOf({ outcome, reason }: Answer): Verdict {
    if (outcome !== "allow" && outcome !== "deny") return deny(FAILURES[outcome]);
    const quotable = reason && this.#spellsOut(reason) ? reason : undefined;
    if (outcome === "allow") return pass(quotable);
    return deny(quotable ?? `the guard refused the call${reason ? ", for a reason that is not fixed text" : ""}`);
  }

  #spellsOut(reason: string): boolean {
    if (reason.length > MAX_NOTE_LENGTH || !reason.isWellFormed()) return false;
    return [JSON.stringify(reason), `'${reason}'`, `\`${reason}\``].some((text) => this.program.code.includes(text));
  }
}
