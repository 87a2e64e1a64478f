import { createReadStream } from "node:fs";
import { messageOf, UsageError } from "../core/errors.js";
import { MAX_RECEIPT_BYTES } from "../core/limits.js";

export interface ReceiptText {
  /** Where it starts, from 1. */
  line: number;
  text: string;
}

/**
 * Yields the text of each receipt in a file, in flat memory, however they are laid out: one a line,
 * indented, or in an array. Whatever is not an object is yielded too, so that it fails its check.
 */
export async function* readReceiptTexts(path: string): AsyncGenerator<ReceiptText> {
  let [pending, line, scanned] = ["", 1, 0];
  const checkSize = (text: string) => {
    if (Buffer.byteLength(text) <= MAX_RECEIPT_BYTES) return text;
    throw new UsageError(`${path}:${line}: a receipt can be ${MAX_RECEIPT_BYTES / 2 ** 20} MiB at most.`);
  };
  for await (const chunk of readText(path)) {
    pending += chunk.text;
    // An unfinished receipt is scanned again from its start, so only once there is twice as much of it.
    if (pending.length < 2 * scanned && pending.length <= MAX_RECEIPT_BYTES && !chunk.isLast) continue;
    if (line === 1 && pending.startsWith("id,short_id,")) {
      throw new UsageError(`${path} is the CSV summary, which has no signatures. Export again without --format csv.`);
    }
    let start = 0;
    for (;;) {
      const from = start;
      SEPARATORS.lastIndex = start;
      start = SEPARATORS.test(pending) ? SEPARATORS.lastIndex : start;
      line += countLines(pending, from, start);
      const end = endOfValue(pending, start) ?? (chunk.isLast ? pending.length : start);
      if (end === start) break;
      yield { line, text: checkSize(pending.slice(start, end)) };
      line += countLines(pending, start, end);
      start = end;
    }
    pending = checkSize(pending.slice(start));
    scanned = pending.length;
  }
}

const SEPARATORS = /[\s,[\]]+/y;
const IN_STRING = /\\.|["\n]/g;
const STRUCTURE = /["{}]|\n(?=\{")/g;

/** Where the object or the stray line at `start` ends, or undefined if the text stops first. */
function endOfValue(text: string, start: number): number | undefined {
  if (text[start] !== "{") {
    const end = text.indexOf("\n", start);
    return end < 0 ? undefined : end;
  }
  const lineEnd = text[start - 1] === "\n" ? text.indexOf("\n", start) : -1;
  if (lineEnd > 0 && isLoneObject(text.slice(start, lineEnd)) && text.startsWith('{"', lineEnd + 1)) return lineEnd;
  let depth = 0;
  STRUCTURE.lastIndex = start;
  for (let match = STRUCTURE.exec(text); match; match = STRUCTURE.exec(text)) {
    // A line that was cut short must not swallow the receipts after it.
    if (match[0] === "\n") return match.index;
    if (match[0] === '"') STRUCTURE.lastIndex = afterString(text, match.index);
    else depth += match[0] === "{" ? 1 : -1;
    if (depth === 0) return STRUCTURE.lastIndex;
  }
  return undefined;
}

/** A line of an export, which needs no scan. Two receipts on one line would repeat their opening. */
function isLoneObject(line: string): boolean {
  return line.startsWith('{"action":') && line.endsWith("}") && !line.includes('"action":', 2);
}

/** A string cannot span lines, so one that was cut short ends with its line. */
function afterString(text: string, start: number): number {
  IN_STRING.lastIndex = start + 1;
  for (let match = IN_STRING.exec(text); match; match = IN_STRING.exec(text)) {
    if (match[0] === '"') return IN_STRING.lastIndex;
    if (match[0] === "\n") return match.index;
  }
  return text.length;
}

function countLines(text: string, from: number, to: number): number {
  return text.slice(from, to).split("\n").length - 1;
}

async function* readText(path: string): AsyncGenerator<{ text: string; isLast: boolean }> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for await (const bytes of path === "-" ? process.stdin : createReadStream(path)) {
      yield { text: decoder.decode(bytes, { stream: true }), isLast: false };
    }
    yield { text: decoder.decode(), isLast: true };
  } catch (error) {
    throw new UsageError(
      `Cannot read ${path}: ${error instanceof TypeError ? "it is not UTF-8 text" : messageOf(error)}.`,
    );
  }
}
