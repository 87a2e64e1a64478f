import type { SimulatedRequest, SimulatedToolCall, SimulatedUsage } from "./types.js";

/** An answer with every default filled in. */
export interface Reply {
  /** Unique, and without the prefix that each protocol gives its ids. */
  readonly id: string;
  readonly createdSeconds: number;
  readonly text: string;
  readonly toolCall: SimulatedToolCall | undefined;
  /** Already in the protocol's own convention. */
  readonly usage: object | undefined;
}

/** How one protocol words a reply. */
export interface Dialect {
  usage(tokens: Required<SimulatedUsage>): object;
  body(reply: Reply, request: SimulatedRequest): object;
  /** The pieces of a streamed reply, as they go on the wire. Absent if the protocol cannot stream. */
  stream?(reply: Reply, request: SimulatedRequest): Stream;
}

export interface Stream {
  readonly contentType: string;
  readonly frames: readonly string[];
}

export interface TypedEvent {
  readonly type: string;
  readonly [field: string]: unknown;
}

export function eventStream(frames: readonly string[]): Stream {
  return { contentType: "text/event-stream; charset=utf-8", frames };
}

export function namedFrame(event: TypedEvent): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

/** Cuts a text into the deltas of a stream. Joined, they give the text back. */
export function words(text: string): string[] {
  return text.match(/\S+\s*|\s+/g) ?? [];
}

export function allInput(tokens: Required<SimulatedUsage>): number {
  return tokens.input + tokens.cacheRead + tokens.cacheWrite;
}
