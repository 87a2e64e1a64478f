import { uptimeMs } from "../core/clock.js";
import type { Operation, Turn, Waiting } from "./operation.js";

export interface Job {
  operation: Operation;
  input: never;
  arrivedMs: number;
  isCancelled: boolean;
  /** Its last answer, while it waits. */
  waiting?: Waiting;
  resolve(result: unknown): void;
  reject(reason: unknown): void;
}

/** The calls left waiting behind open holds after one batch, first come first served on each budget. */
export class WaitingLine {
  readonly jobs: Job[] = [];
  readonly #contested = new Set<string>();
  readonly #countByAgent = new Map<string, number>();
  readonly #nowMs = uptimeMs();

  /** Between polls only the front of each line is asked again, so a long line does not slow other agents. */
  constructor(readonly asksEveryone: boolean) {}

  likelyToRun(jobs: Job[]): Job[] {
    const rehearsal = new WaitingLine(this.asksEveryone);
    return jobs.filter((job) => {
      if (rehearsal.keepIfStillBehind(job)) return false;
      if (job.waiting) rehearsal.keep(job, job.waiting);
      return true;
    });
  }

  keepIfStillBehind(job: Job): boolean {
    if (this.asksEveryone || !job.waiting?.budgets.some((budget) => this.#contested.has(budget))) return false;
    this.keep(job, job.waiting);
    return true;
  }

  keep(job: Job, waiting: Waiting): void {
    job.waiting = waiting;
    this.jobs.push(job);
    for (const budget of waiting.budgets) this.#contested.add(budget);
    this.#countByAgent.set(waiting.agent, this.#waitingAhead(waiting.agent) + 1);
  }

  turnOf({ arrivedMs, isCancelled }: Job): Turn {
    const waitedMs = this.#nowMs - arrivedMs;
    return { waitedMs, isCancelled, contested: this.#contested, waitingAhead: this.#waitingAhead };
  }

  #waitingAhead = (agent: string): number => this.#countByAgent.get(agent) ?? 0;
}
