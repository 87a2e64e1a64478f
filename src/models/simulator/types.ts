import type { IncomingHttpHeaders, ServerResponse } from "node:http";

export type SimulatedProtocol = "chat" | "responses" | "embeddings" | "messages" | "gemini" | "count" | "unknown";

export interface SimulatedRequest {
  readonly protocol: SimulatedProtocol;
  /** As sent, with the query string. */
  readonly path: string;
  readonly headers: IncomingHttpHeaders;
  readonly raw: Buffer;
  /** Empty unless the request is a JSON object. */
  readonly body: Readonly<Record<string, unknown>>;
  readonly model: string;
  readonly stream: boolean;
  readonly outputCap: number | undefined;
}

/** The four counts do not overlap: `input` is what was neither read from the cache nor written to it. */
export interface SimulatedUsage {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
}

export interface SimulatedToolCall {
  readonly name: string;
  readonly arguments: Readonly<Record<string, unknown>>;
}

export interface SimulatedAnswer {
  readonly text?: string;
  readonly toolCall?: SimulatedToolCall;
  /** Reported in the convention of the protocol that was called. */
  readonly usage?: SimulatedUsage;
  /** Reported verbatim in place of `usage`. Null reports none. */
  readonly rawUsage?: object | null;
  /** The pause between the events of a stream. */
  readonly chunkDelayMs?: number;
}

type Awaitable<T> = T | Promise<T>;

export interface SimulatorOptions {
  /** Decides the reply to a model call. Token counters do not come here. */
  readonly answer?: (request: SimulatedRequest) => Awaitable<SimulatedAnswer | undefined>;
  /** Decides what the token counters report. */
  readonly countTokens?: (request: SimulatedRequest) => Awaitable<number>;
  /** Sees every request first, and takes over the response by returning true. */
  readonly intercept?: (request: SimulatedRequest, response: ServerResponse) => Awaitable<boolean | undefined>;
  /** Off by default, because requests hold prompts and keys. */
  readonly keepRequests?: boolean;
}

export interface SimulatedProvider {
  /** Has no path. OpenAI's base URL is this plus `/v1`. */
  readonly url: string;
  /** With `keepRequests`, every request in order of arrival, except those to the free token counters. */
  readonly requests: readonly SimulatedRequest[];
  /** With `keepRequests`, the requests to the token counters. */
  readonly countRequests: readonly SimulatedRequest[];
  /** Stops listening and cuts every open connection. */
  close(): Promise<void>;
}
