/** A blank line ends an event. A final CR is not yet a line end, since an LF may follow it. */
const BLANK_LINE = /(?:\r?\n|\r(?=[^\n])){2}/g;
const LONGEST_UNFINISHED_END = "\r\n\r".length;

/**
 * Cuts a stream of server-sent events into whole events with their bytes untouched, which a parser
 * would not keep. The text is Latin-1, one character to a byte, so a cut inside a character does no harm.
 */
export class EventSplitter {
  #pending = "";
  #tail = "";

  get pendingBytes(): number {
    return this.#pending.length;
  }

  push(chunk: Buffer): string[] {
    // Only the new text is searched, so an event that arrives in many pieces costs no more than in one.
    const text = this.#tail + chunk.toString("latin1");
    const events: string[] = [];
    let [start, searchFrom] = [this.#tail.length, 0];
    BLANK_LINE.lastIndex = 0;
    while (BLANK_LINE.test(text)) {
      searchFrom = BLANK_LINE.lastIndex;
      events.push(this.#pending + text.slice(start, searchFrom));
      this.#pending = "";
      start = Math.max(start, searchFrom);
    }
    this.#pending += text.slice(start);
    this.#tail = text.slice(Math.max(searchFrom, text.length - LONGEST_UNFINISHED_END));
    return events;
  }

  /** What followed the last blank line. Some servers end their final event with the stream itself. */
  finish(): string {
    const rest = this.#pending;
    this.#pending = "";
    return rest;
  }
}

/** An event's data as text, or undefined for a comment or a ping that has none. */
export function dataOf(event: string): string | undefined {
  let data: string | undefined;
  for (const line of event.split(/\r\n?|\n/)) {
    if (!line.startsWith("data:")) continue;
    const value = line.slice(line[5] === " " ? 6 : 5);
    data = data === undefined ? value : `${data}\n${value}`;
  }
  return data !== undefined && /[\x80-\xff]/.test(data) ? Buffer.from(data, "latin1").toString() : data;
}
