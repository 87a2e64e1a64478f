/** The `work` section of the config. It is the operator's list of whom agents may pay, and on whose word. */
export interface WorkSettings {
  /** A name under `payments.assets`. */
  asset: string;
  /** The contract's address on that asset's network. */
  escrow: string;
  providers: Record<string, { public_key: string; pay_to: string }>;
  evaluators: Record<string, EvaluatorSettings>;
}

/** It has either a `command` or a `public_key`. */
export interface EvaluatorSettings {
  command?: string[];
  timeout?: number;
  public_key?: string;
}

/** An agreement with the provider NAME is a call to `/tools/work/NAME`. */
export const WORK_SERVER = "work";
