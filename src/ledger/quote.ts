import type { JsonObject } from "../core/json.js";

/** The most that a call can cost, as the kernel, the operator or the seller has bounded it. */
export interface Quote {
  units: number;
  /**
   * Set when only part of the call can be bounded, to a sentence that names the feature and the fix.
   * `units` is then that part. The call is refused, unless its agent may fall back on its per-call cap.
   */
  unbounded?: string;
  /** Set when `units` is only the agent's own figure, which can raise the per-call cap's hold but never replace it. */
  isFloor?: boolean;
  /** How the figure was reached. It goes on the receipt, so it holds no prompt. */
  basis?: JsonObject;
}

/** What the other side said that a call cost. */
export interface Cost {
  units: number;
  /** The quantities and prices behind the figure, for the receipt. */
  breakdown?: JsonObject;
}
