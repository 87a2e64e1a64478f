import { hashJson, sha256Hex } from "../../core/hash.js";
import { MAX_NAME_LENGTH, MAX_REQUEST_ID_LENGTH, TOKEN_COUNT_MS } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import { MODELS_SERVER, type Resource } from "../../core/resource.js";
import type { Call, CallRequest, DeniedCall, Hangup, Room } from "../../kernel/call.js";
import type { HistorySizes } from "../bounding/history.js";
import { type Plan, planCall } from "../bounding/plan.js";
import type { ModelRequest, RequestHeaders } from "../protocols/protocol.js";
import type { ModelTable } from "../routing/model-table.js";
import type { ClientResponse } from "./exchange.js";
import { postFree } from "./free-post.js";
import type { Provider } from "./provider.js";
import { Relay } from "./relay.js";
import type { OutgoingRequest, Transport } from "./transport.js";

/** The models and providers of one version of the policy. */
export interface ModelPolicy {
  table: ModelTable;
  /** Throws a refusal if this process lacks the provider's key. */
  provider(name: string): Provider;
}

export interface ModelServices {
  policy(): ModelPolicy;
  transport: Transport;
  history: HistorySizes;
}

const SESSION_HEADERS = ["chio-session-id", "x-claude-code-session-id", "session-id", "session_id"];

/** Turns one model request into a kernel call. */
export class ModelCall {
  /** Set once the call has been dispatched. */
  relay: Relay | undefined;
  readonly #services: ModelServices;
  readonly #request: ModelRequest;
  readonly #client: { response: ClientResponse; hangup: Hangup };
  readonly #bodyHash: string;
  readonly #requestId: string | undefined;

  constructor(services: ModelServices, request: ModelRequest, response: ClientResponse, hangup: Hangup) {
    this.#services = services;
    this.#request = request;
    this.#client = { response, hangup };
    this.#bodyHash = sha256Hex(request.body.bytes);
    this.#requestId = idempotencyKeyOf(request.headers);
  }

  plan = (): Call | DeniedCall => {
    const { protocol, model } = this.#request;
    try {
      const policy = this.#services.policy();
      const route = policy.table.route(protocol.api, model);
      const plan = planCall(this.#request, route, this.#services.history);
      return this.#callOf(plan, policy.provider(route.provider), this.#summary(plan));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { request: this.#summary(), denial: error.data };
    }
  };

  #callOf(plan: Plan, provider: Provider, request: CallRequest, countedTokens?: number): Call {
    return {
      request,
      quote: plan.quote,
      advise: (roomUnits) => plan.advice(roomUnits),
      tighten: async (room) => {
        const counted = countedTokens ?? (await this.#countInput(plan, provider, room));
        const tighter = plan.tighten({ ...room, countedTokens: counted });
        return tighter.quote.units < plan.quote.units ? this.#callOf(tighter, provider, request, counted) : undefined;
      },
      dispatch: ({ nonce }) => {
        const requestId = nonce.bound_to.request_id;
        this.relay = new Relay({ request: this.#request, requestId, provider, meter: plan.meter(), ...this.#client });
        return this.relay.send(this.#services.transport, outgoingOf(provider, this.#request, plan));
      },
    };
  }

  /** Undefined if the provider cannot or does not count, in which case the wide bound stands. */
  async #countInput(plan: Plan, provider: Provider, { roomUnits }: Room): Promise<number | undefined> {
    // A call that would only have to wait is counted too, since smaller holds let more calls run at once.
    const counter = plan.counter(Math.min(roomUnits, plan.quote.units - 1));
    if (!counter) return undefined;
    // The call's own query string may ask for a stream.
    const outgoing = outgoingOf(provider, { headers: this.#request.headers, query: "" }, counter);
    return postFree(this.#services.transport, provider, outgoing, TOKEN_COUNT_MS)
      .then(({ status, body }) => (status === 200 ? counter.read(JSON.parse(body.toString())) : undefined))
      .catch(() => undefined);
  }

  /** What the agent asked for, without the prompt. Any change that the gateway makes is in the quote's basis. */
  #summary(plan?: Plan): CallRequest {
    const { model, body, headers, protocol } = this.#request;
    const parameters = {
      model,
      protocol: protocol.name,
      max_output_tokens: plan?.outputCap,
      body_bytes: body.bytes.length,
      body_sha256: this.#bodyHash,
    };
    const session = SESSION_HEADERS.map((name) => headers[name]).find(Boolean);
    const others = plan?.otherModels;
    return {
      resource: modelResource(model),
      alsoReaches: others?.length ? others.map(modelResource) : undefined,
      action: { parameters, parameter_hash: hashJson(parameters) },
      redaction_mode: "summary",
      tool_origin: "caller_executed",
      requestId: this.#requestId,
      sessionId: session && String(session).slice(0, MAX_NAME_LENGTH),
    };
  }
}

export function modelResource(name: string): Resource {
  return { server: MODELS_SERVER, tool: name };
}

export function outgoingOf(
  provider: Provider,
  { headers, query }: Pick<ModelRequest, "headers" | "query">,
  { path, body }: { path: string; body: Buffer },
): OutgoingRequest {
  return {
    origin: provider.origin,
    path: provider.target(path, query),
    headers: provider.requestHeaders(headers),
    body,
  };
}

function idempotencyKeyOf(headers: RequestHeaders): string | undefined {
  const key = headers["idempotency-key"];
  if (key === undefined) return undefined;
  if (typeof key === "string" && key.length > 0 && key.length <= MAX_REQUEST_ID_LENGTH) return key;
  throw new Refusal("malformed", `Idempotency-Key must have 1 to ${MAX_REQUEST_ID_LENGTH} characters.`);
}
