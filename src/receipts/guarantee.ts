/** What can back a hold, weakest first. */
export const GUARANTEE_LEVELS = [
  "advisory_posthoc",
  "single_node_atomic",
  "partition_escrowed",
  "ha_linearizable",
] as const;

export type GuaranteeLevel = (typeof GUARANTEE_LEVELS)[number];

/** A level's strength, or -1 for anything that is not a level. */
export function guaranteeRank(level: unknown): number {
  return (GUARANTEE_LEVELS as readonly unknown[]).indexOf(level);
}

export function weakerGuarantee(one: GuaranteeLevel, another: GuaranteeLevel): GuaranteeLevel {
  return guaranteeRank(one) <= guaranteeRank(another) ? one : another;
}
