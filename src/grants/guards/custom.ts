/** What the author of a guard file works with. */

export interface GuardCall {
  agent: string;
  /** `/models/NAME` or `/tools/SERVER/TOOL`. */
  resource: string;
  server: string;
  tool: string;
  /** A copy, so changing it changes nothing. */
  arguments: unknown;
  sizeBytes: number;
  /** The worst case in millionths of a dollar, if the call has a quote. */
  quoteUnits?: number;
  seller?: string;
}

/** A reason is recorded only if the guard's source spells it out, so that no receipt ever quotes a call. */
export type GuardAnswer = boolean | { allow: boolean; reason?: string };

/** The default export of a guard file. */
export type Guard = (call: GuardCall) => GuardAnswer | Promise<GuardAnswer>;
