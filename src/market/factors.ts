/** One reason behind a score. */
export interface Factor {
  name: string;
  weight: number;
  /** From 0 to 1. Absent if nothing is known, and then the factor counts neither for nor against. */
  value?: number;
  reason: string;
}

/** Neither good nor bad. */
export const NEUTRAL = 0.5;

/** The weighted mean of the factors that are known. */
export function meanOf(factors: Factor[]): number | undefined {
  let [sum, weights] = [0, 0];
  for (const { value, weight } of factors) {
    if (value === undefined) continue;
    sum += value * weight;
    weights += weight;
  }
  return weights > 0 ? sum / weights : undefined;
}

/** Scores are signed and compared with thresholds, so each is exactly what is shown. */
export function rounded(share: number): number {
  return Math.round(share * 1000) / 1000;
}
