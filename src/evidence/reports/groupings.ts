export const GROUPINGS = ["agent", "model", "session", "day", "hour"] as const;
export type Grouping = (typeof GROUPINGS)[number];
