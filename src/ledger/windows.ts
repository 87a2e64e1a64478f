import { DAY_MS, firstMomentAt, offsetAt, SLOT_MS } from "./time-zone.js";

export { DAY_MS, SLOT_MS };

export const PERIODS = ["hour", "day", "week", "month"] as const;
export type Period = (typeof PERIODS)[number];

export interface Window {
  startMs: number;
  endMs: number;
}

export const ALL_TIME: Window = { startMs: 0, endMs: Number.MAX_SAFE_INTEGER };

/** The calendar period around a moment, in a time zone. Weeks start on Monday. */
export function windowAt(atMs: number, per: Period | undefined, timezone: string): Window {
  if (per === undefined) return ALL_TIME;
  const key = `${per} ${timezone}`;
  const last = lastWindows.get(key);
  const window = last && contains(last, atMs) ? last : calendarWindow(atMs, per, timezone);
  lastWindows.set(key, window);
  return window;
}

/** Thousands of budgets can share one window. */
const lastWindows = new Map<string, Window>();

function calendarWindow(atMs: number, per: Period, zone: string): Window {
  const offsetMs = offsetAt(atMs, zone);
  const { startMs, endMs } = utcWindow(atMs + offsetMs, per);
  // An hour is counted from the offset in force, since a clock that goes back shows the same one twice.
  if (per === "hour") return { startMs: startMs - offsetMs, endMs: endMs - offsetMs };
  return { startMs: firstMomentAt(startMs, zone), endMs: firstMomentAt(endMs, zone) };
}

const FIRST_MONDAY_MS = 4 * DAY_MS;

function utcWindow(atMs: number, per: Period): Window {
  if (per === "month") {
    const [year, month] = [new Date(atMs).getUTCFullYear(), new Date(atMs).getUTCMonth()];
    return { startMs: Date.UTC(year, month), endMs: Date.UTC(year, month + 1) };
  }
  const lengthMs = { hour: DAY_MS / 24, day: DAY_MS, week: 7 * DAY_MS }[per];
  const startMs = FIRST_MONDAY_MS + Math.floor((atMs - FIRST_MONDAY_MS) / lengthMs) * lengthMs;
  return { startMs, endMs: startMs + lengthMs };
}

export function contains(window: Window, atMs: number): boolean {
  return window.startMs <= atMs && atMs < window.endMs;
}

export function slotStart(atMs: number): number {
  return atMs - (atMs % SLOT_MS);
}

export function isoTime(atMs: number): string {
  return `${new Date(atMs).toISOString().slice(0, 19)}Z`;
}

/** The same moment on a zone's clocks, with their offset. */
export function localIsoTime(atMs: number, zone: string): string {
  const offsetMs = offsetAt(atMs, zone);
  const offset = (offsetMs < 0 ? "-" : "+") + isoTime(Math.abs(offsetMs)).slice(11, 16);
  return zone === "UTC" ? isoTime(atMs) : isoTime(atMs + offsetMs).replace("Z", offset);
}

/** When the window ends, or undefined for a budget that lasts for life. */
export function resetTime({ endMs }: Window): string | undefined {
  return endMs === ALL_TIME.endMs ? undefined : isoTime(endMs);
}

/** Every call names its windows, and they seldom change. */
const lastLabels = new Map<number, Window & { label: string }>();

export function labelOf({ startMs, endMs }: Window): string {
  if (endMs === ALL_TIME.endMs) return "life";
  const length = endMs - startMs;
  const last = lastLabels.get(length);
  if (last?.startMs === startMs) return last.label;
  const label = [isoTime(startMs), isoTime(endMs)].join("/");
  lastLabels.set(length, { startMs, endMs, label });
  return label;
}
