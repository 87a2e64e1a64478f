import type { JsonObject } from "../../core/json.js";
import type { JsonDocument } from "../../core/json-document.js";
import type { RefusalData } from "../../core/refusal.js";
import type { Demand, Terms } from "../bounding/demand.js";
import type { HistorySizes } from "../bounding/history.js";
import type { Usage } from "../pricing/usage.js";
import type { Route } from "../routing/route.js";
import type { ProviderApi } from "../settings.js";

/** By lowercase name, as Node gives them. */
export type RequestHeaders = Readonly<Record<string, string | string[] | undefined>>;

export interface IncomingRequest {
  path: string;
  /** With or without its question mark. */
  query: string;
  headers: RequestHeaders;
  body: JsonDocument;
}

export interface ModelRequest extends IncomingRequest {
  protocol: Protocol;
  /** The name that the agent used. */
  model: string;
  stream: boolean;
}

/** What a reader may keep of a call. It leaves out the request, which a long stream must not hold in memory. */
export interface CallFacts {
  route: Route;
  demand: Demand;
  history: HistorySizes;
}

export interface Call extends CallFacts {
  request: ModelRequest;
}

/** A top-level member of the body to write. `shown` stands for it on the receipt unless its value is a scalar. */
export interface Edit {
  member: string;
  value: unknown;
  shown?: JsonObject;
}

/** `hide` is for an event that only the gateway asked for, and `last` for the one that ends the reply. */
export type EventFate = "pass" | "hide" | "last";

/** Reads one reply. It never throws, whatever the provider sends. */
export interface ReplyReader {
  event(data: string): EventFate;
  body(text: string): void;
  readonly complete: boolean;
  usage(): Usage | undefined;
}

/** How a protocol's clients expect to be told of a refusal. */
export interface ErrorShape {
  errorStatus(refusal: RefusalData, headers: RequestHeaders): number;
  errorBody(refusal: RefusalData): object;
  /** Stream text that makes the protocol's SDKs throw. */
  errorEvent(refusal: RefusalData): string;
}

/** A provider's free token counter. */
export interface Counting {
  path: RegExp;
  upstreamPath(route: Route): string;
  /** The counter's request for the input of a metered call. */
  bodyFor(request: ModelRequest, route: Route): object;
  /** What must change in an agent's own request to the counter. */
  renamed(request: ModelRequest, route: Route): Record<string, unknown>;
  replyField: string;
}

/** Translates between one wire format and the neutral terms of bounding and pricing. It knows no prices. */
export interface Protocol extends ErrorShape {
  name: "chat" | "responses" | "embeddings" | "messages" | "gemini";
  api: ProviderApi;
  path: RegExp;
  counting?: Counting;
  identify(request: IncomingRequest): { model: string; stream: boolean };
  describe(request: ModelRequest, route: Route, history: HistorySizes): Demand;
  edits(call: Call, terms: Terms): Edit[];
  upstreamPath(request: ModelRequest, route: Route): string;
  reader(call: Call): ReplyReader;
}
