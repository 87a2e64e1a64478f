import { parseDurationMs } from "./duration.js";
import { UsageError } from "./errors.js";

/** A token bucket: `count` at once, refilled evenly over `perMs`. */
export interface Rate {
  count: number;
  perMs: number;
}

/** Reads `60/min`, `60 per minute` or `10/5s`. */
export function parseRate(text: string): Rate {
  const [, count, length = "1", unit] =
    /^([1-9]\d{0,8}) ?(?:calls? ?)?(?:\/|per ) ?([\d.]+)? ?([a-z]+)$/i.exec(text.trim()) ?? [];
  const perMs = unit === undefined ? 0 : parseDurationMs(length + unit);
  if (perMs === 0) throw new UsageError(`"${text.slice(0, 64)}" is not a rate; write it like 60/min or 10/s`);
  return { count: Number(count), perMs };
}
