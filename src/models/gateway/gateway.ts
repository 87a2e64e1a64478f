import querystring from "node:querystring";
import { JsonDocument } from "../../core/json-document.js";
import { MAX_REQUEST_BYTES, PROVIDER_SILENCE_MS } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import { printable } from "../../core/text.js";
import type { Kernel } from "../../kernel/kernel.js";
import type { Caller } from "../../ledger/rules/admission.js";
import { HistorySizes } from "../bounding/history.js";
import { findEndpoint, freeCall, PROTOCOLS, readRequest } from "../endpoints.js";
import type { ModelRequest, Protocol } from "../protocols/protocol.js";
import { type ClientRequest, type ClientResponse, type RequestHead, sendJson, sendRefusal } from "./exchange.js";
import { postFree } from "./free-post.js";
import { ModelCall, type ModelPolicy, type ModelServices, modelResource, outgoingOf } from "./model-call.js";
import { MODEL_LISTS } from "./model-list.js";
import { Transport } from "./transport.js";

const MODEL_LIST_PATH = /^\/v1(?:beta)?\/models(?:\/(.+))?$/;

/** The model routes, for the HTTP server and for the library alike. */
export class ModelGateway {
  readonly #kernel: Kernel;
  readonly #services: ModelServices;

  constructor(kernel: Kernel, policy: () => ModelPolicy) {
    this.#kernel = kernel;
    this.#services = { policy, transport: new Transport(), history: new HistorySizes() };
  }

  /** Answers the request, with a refusal if need be, which it gives too. It rejects only on a fault of the gateway's own. */
  async handle(caller: Caller, request: ClientRequest, response: ClientResponse): Promise<Refusal | undefined> {
    try {
      const endpoint = findEndpoint(request.method, request.path);
      if (!endpoint) await this.#listModels(caller, request, response);
      else if (endpoint.free) await this.#countTokens(caller, parse(endpoint.protocol, request), response);
      else await this.#run(caller, this.#callFor(endpoint.protocol, request, response));
      return undefined;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refuse(request, response, error);
      return error;
    }
  }

  /** Breaks off the calls still in flight, whose outcomes become unknown. */
  close(): Promise<void> {
    return this.#services.transport.close();
  }

  /** Not async, because a suspended frame would keep the parsed request for as long as the reply lasts. */
  #callFor(protocol: Protocol, request: ClientRequest, response: ClientResponse): ModelCall {
    return new ModelCall(this.#services, parse(protocol, request), response, request.onSent);
  }

  async #run(caller: Caller, call: ModelCall): Promise<void> {
    try {
      call.deliver(await this.#kernel.run(caller, () => call.plan(), call.hangup));
    } catch (error) {
      if (!(error instanceof Refusal && call.interrupt(error))) throw error;
    }
  }

  async #countTokens(caller: Caller, request: ModelRequest, response: ClientResponse): Promise<void> {
    await this.#kernel.admitFree(caller, [modelResource(request.model)]);
    const policy = this.#services.policy();
    const route = policy.table.route(request.protocol.api, request.model);
    const provider = policy.provider(route.provider);
    const outgoing = outgoingOf(provider, request, freeCall(request, route));
    const { status, headers, body } = await postFree(this.#services.transport, provider, outgoing, PROVIDER_SILENCE_MS);
    response.writeHead(status, { ...headers, "content-length": body.length });
    response.end(body);
  }

  async #listModels(caller: Caller, request: ClientRequest, response: ClientResponse): Promise<void> {
    const match = request.method === "GET" ? MODEL_LIST_PATH.exec(request.path) : null;
    if (!match) throw unmeteredRoute(request);
    const isInScope = await this.#kernel.admitFree(caller);
    const { api } = protocolOf(request);
    // Every client knows OpenAI's list, so it shows the models of all protocols.
    const served = this.#services.policy().table.names(api === "openai" ? undefined : api);
    const names = served.filter((name) => isInScope(modelResource(name)));
    if (match[1] === undefined) return sendJson(response, 200, MODEL_LISTS[api].all(names));
    const name = querystring.unescape(match[1]);
    if (!names.includes(name)) throw new Refusal("unmetered_route", "This agent has no model of that name.");
    sendJson(response, 200, MODEL_LISTS[api].one(name));
  }
}

/** Refuses a request in the error shape that its client most likely reads. */
export function refuse(request: RequestHead, response: ClientResponse, refusal: Refusal): void {
  sendRefusal(response, refusal.data, protocolOf(request), request.headers);
}

export function requestTooLarge(): Refusal {
  return new Refusal("too_large", `A request may be ${MAX_REQUEST_BYTES / 2 ** 20} MiB at most.`);
}

function unmeteredRoute({ method, path }: RequestHead): Refusal {
  const route = printable(`${method} ${path}`.slice(0, 200));
  return new Refusal(
    "unmetered_route",
    `${route} is not a metered route, so it is not forwarded. The base URL ends in /v1 for OpenAI's clients only.`,
  );
}

function protocolOf({ method, path, headers }: RequestHead): Protocol {
  const known = findEndpoint(method, path)?.protocol;
  if (known) return known;
  if (path.startsWith("/v1beta/")) return PROTOCOLS.gemini;
  return headers["anthropic-version"] === undefined ? PROTOCOLS.chat : PROTOCOLS.messages;
}

function parse(protocol: Protocol, request: ClientRequest): ModelRequest {
  const { path, query, headers } = request;
  const body = request.takeBody();
  if (body.length > MAX_REQUEST_BYTES) throw requestTooLarge();
  if ((headers["content-encoding"] ?? "identity") !== "identity") {
    throw new Refusal("malformed", "A compressed request cannot be bounded. Send it without content-encoding.");
  }
  return readRequest(protocol, { path, query, headers, body: new JsonDocument(body) });
}
