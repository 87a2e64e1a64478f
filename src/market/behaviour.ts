import { MIN_BEHAVIOUR_HOURS } from "../core/limits.js";
import { UNITS_PER_DOLLAR } from "../core/money.js";

export interface BehaviourSettings {
  /** An hour must be more than this many times the usual one. */
  factor: number;
  /** In units. An hour must also be above this, so that cents alert nobody. */
  above: number;
}

export const DEFAULT_BEHAVIOUR: BehaviourSettings = { factor: 3, above: UNITS_PER_DOLLAR };

export interface Departure {
  spent_units: number;
  /** The median of the earlier hours in which the agent spent anything. */
  usual_units: number;
  threshold_units: number;
  /** How many such hours there were. */
  hours: number;
}

/** Tukey's fence for a value that is far out: this many interquartile ranges above the upper quartile. */
const FAR_OUT = 3;

/**
 * Whether an hour's spending departs from the earlier hours'. Quartiles make room for an agent whose
 * hours vary widely, and unlike a mean, are not moved by one earlier runaway.
 */
export function departureOf(spent: number, earlier: number[], settings: BehaviourSettings): Departure | undefined {
  const hours = earlier.filter((units) => units > 0).sort((a, b) => a - b);
  if (hours.length < MIN_BEHAVIOUR_HOURS) return undefined;
  const quantile = (share: number) => hours[Math.ceil(share * hours.length) - 1] ?? 0;
  const [lower, usual, upper] = [quantile(0.25), quantile(0.5), quantile(0.75)];
  const threshold = Math.ceil(Math.max(settings.above, settings.factor * usual, upper + FAR_OUT * (upper - lower)));
  if (spent <= threshold) return undefined;
  return { spent_units: spent, usual_units: usual, threshold_units: threshold, hours: hours.length };
}
