/** Shares the processor between calls and long reads, such as a report over thousands of agents. */

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { uptimeMs } from "./clock.js";
import { READ_REST_RATIO, READ_STEP_MS } from "./limits.js";

let hasCallBegun = false;
let resumedMs = Number.NEGATIVE_INFINITY;
let line = Promise.resolve();

export function noteCall(): void {
  hasCallBegun = true;
}

/**
 * Ends one step of a long read. If it got in the way of a call, the read rests in proportion to the step.
 * A read that shares no thread with calls says whether it did.
 * All reads take their steps in one line, so that many together slow calls no more than one does.
 */
export function giveWay(wasInTheWay?: boolean): Promise<void> {
  const stepMs = Math.min(uptimeMs() - resumedMs, READ_STEP_MS);
  line = line.then(async () => {
    if (wasInTheWay ?? (await keptCallWaiting())) await sleep(READ_REST_RATIO * stepMs);
    resumedMs = uptimeMs();
  });
  return line;
}

async function keptCallWaiting(): Promise<boolean> {
  hasCallBegun = false;
  await nextTurn();
  return hasCallBegun;
}
