/**
 * PostgreSQL stores neither NUL nor half a surrogate pair, and one caller's odd text must not fail a
 * whole batch. Such a character is stored as U+0001 and its code, so distinct texts stay distinct.
 */

// biome-ignore-all lint/suspicious/noControlCharactersInRegex: These are the characters to be found.

const ESCAPE = "\x01";

export function toStored<Value>(value: Value): Value | string {
  if (typeof value !== "string") return value;
  if (value.isWellFormed() && !value.includes("\0") && !value.includes(ESCAPE)) return value;
  return value.replace(/[\0\x01\p{Surrogate}]/gu, (odd) => ESCAPE + odd.charCodeAt(0).toString(16).padStart(4, "0"));
}

export function fromStored(text: string): string {
  if (!text.includes(ESCAPE)) return text;
  return text.replace(/\x01([\da-f]{4})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
}
