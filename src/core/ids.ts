import { randomUUID } from "node:crypto";

/** An RFC 9562 version 7 UUID. It starts with the time, so an index of them grows at one end. */
export function uuid7(nowMs = Date.now()): string {
  const time = nowMs.toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

/** `rcpt-01a8…6e11`: enough of an id or key for a person to recognise it. */
export function abbreviate(id: string): string {
  const head = (/^[a-z]+-(?=[0-9a-f]{8}-)/.exec(id)?.[0].length ?? 0) + 4;
  return id.length <= 24 ? id : `${id.slice(0, head)}…${id.slice(-4)}`;
}
