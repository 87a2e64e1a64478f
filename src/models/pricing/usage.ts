import type { Fee, TokenKind } from "./rates.js";

export type TokenCounts = Partial<Record<TokenKind, number>>;

/** One run of a model. Each token is counted under one kind only. */
export interface Pass {
  tokens: TokenCounts;
  /** The provider's name for the model, where a call can involve several. */
  model?: string;
}

/** What a reply says was used, in no protocol's terms. A count that the reply got wrong is NaN or negative. */
export interface Usage {
  passes: Pass[];
  /** The service tier, speed and region that applied. */
  tiers: string[];
  fees?: Partial<Record<Fee, number>>;
  /** What a reseller says that it charged, in USD. */
  billedUsd?: number;
}

/** For a call that the provider turned away before any model ran. */
export const NO_USAGE: Usage = { passes: [], tiers: [] };

/** A count that a reply must have. Anything but a whole number gives NaN, which spoils every sum that it enters. */
export function count(reported: unknown): number {
  return typeof reported === "number" && Number.isSafeInteger(reported) && reported >= 0 ? reported : Number.NaN;
}

export function optionalCount(reported: unknown): number {
  return count(reported ?? 0);
}
