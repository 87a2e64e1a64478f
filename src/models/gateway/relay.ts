import { createHash, type Hash } from "node:crypto";
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import { sha256Hex } from "../../core/hash.js";
import { ABANDONED_REPLY_MS, CLIENT_STALL_MS, MAX_REPLY_BYTES, STREAM_LINGER_MS } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import type { Hangup, Outcome } from "../../kernel/call.js";
import type { Meter } from "../bounding/meter.js";
import type { Protocol } from "../protocols/protocol.js";
import type { ClientResponse } from "./exchange.js";
import type { Provider } from "./provider.js";
import { ArrayBody, EventBody, REPLY_TOO_LARGE, type ReplyBody, WholeBody } from "./reply-bodies.js";
import type { Ending, Flow, OutgoingRequest, Receiver, Transport } from "./transport.js";

export interface RelayParts {
  protocol: Protocol;
  isStream: boolean;
  /** Whether the client would send the call again after a 5xx, whatever the reply's headers say. */
  retriesByStatus: boolean;
  requestId: string;
  provider: Provider;
  meter: Meter;
  response: ClientResponse;
  hangup: Hangup;
}

/** Carries one reply from a provider to a client, and keeps its end back until the ledger has recorded the cost. */
export class Relay implements Receiver {
  readonly #parts: RelayParts;
  /** Of the bytes that the client has been given, so that it can check them against the receipt. */
  #passed: Hash | undefined;
  #status = 0;
  #hasWritten = false;
  #headers: OutgoingHttpHeaders = {};
  #body: ReplyBody | undefined;
  #heldBack: Buffer | undefined;
  #flow: Flow | undefined;
  #deadline: NodeJS.Timeout | undefined;
  #stall: NodeJS.Timeout | undefined;
  #settle: (outcome: Outcome) => void = () => {};

  constructor(parts: RelayParts) {
    this.#parts = parts;
  }

  send(transport: Transport, outgoing: OutgoingRequest): Promise<Outcome> {
    // No closure may see `outgoing`, or its body would live as long as the closure does.
    const outcome = new Promise<Outcome>((resolve) => {
      this.#settle = resolve;
    });
    this.#parts.hangup.listener = () => this.#onHangup();
    this.#flow = transport.post(outgoing, this);
    return outcome;
  }

  start(status: number, headers: IncomingHttpHeaders): void {
    const { provider, requestId, response } = this.#parts;
    this.#status = status;
    this.#headers = provider.replyHeaders(headers, status);
    this.#headers["chio-request-id"] = requestId;
    this.#body = this.#bodyFor(status, String(headers["content-type"]).toLowerCase());
    if (this.#body.kind === "whole") return;
    response.writeHead(status, this.#headers);
    // Events that came with the headers share their packet. Otherwise the headers go alone.
    process.nextTick(() => this.#hasWritten || response.flushHeaders());
  }

  data(chunk: Buffer): void {
    const body = this.#body;
    if (!body) return;
    const wasOver = body.isOver;
    this.#pass(body.push(chunk));
    if (body.keptBytes > MAX_REPLY_BYTES) this.#flow?.abort(REPLY_TOO_LARGE);
    else if (body.isOver && !wasOver) this.#abortAfter(STREAM_LINGER_MS, "left open");
  }

  end(ending: Ending): void {
    clearTimeout(this.#deadline);
    clearTimeout(this.#stall);
    this.#parts.hangup.listener = undefined;
    this.#settle(this.#outcomeOf(ending));
  }

  /** Sends the rest of the reply, once its outcome is durable. Throws a Refusal if there is no reply to send. */
  deliver(outcome: Outcome, receiptId: string): void {
    const { response, provider, requestId } = this.#parts;
    const rest = this.#heldBack;
    // An intermediary's error tells the client more than ours would, but each retry of it would keep another hold.
    if (outcome.kind !== "completed" && !(rest && this.#status >= 300 && !this.#parts.retriesByStatus)) {
      if (rest?.length && this.#body?.kind === "events") response.write(rest);
      throw failureOf(outcome, provider, { receiptId, requestId });
    }
    if (!response.headersSent) {
      if (outcome.kind === "unknown") this.#headers["x-should-retry"] = "false";
      this.#headers["chio-receipt-id"] = receiptId;
      this.#headers["content-length"] = rest?.length;
      response.writeHead(this.#status, this.#headers);
    }
    this.#hasWritten = true;
    response.end(rest ?? "");
  }

  /** The status has gone, so the failure travels in the stream, which must not look finished. */
  interrupt(refusal: Refusal): void {
    const { response, protocol } = this.#parts;
    if (this.#body?.kind === "events") response.end(protocol.errorEvent(refusal.data));
    else response.destroy();
  }

  #bodyFor(status: number, contentType: string): ReplyBody {
    const { provider, meter, protocol, isStream } = this.#parts;
    if (status >= 300) return new WholeBody(provider, status);
    if (contentType.includes("event-stream")) return new EventBody(provider, meter);
    if (!isStream) return new WholeBody(provider, status, meter);
    if (!contentType.includes("json")) return new EventBody(provider, meter);
    return protocol.api === "gemini" ? new ArrayBody(provider, meter) : new WholeBody(provider, status, meter);
  }

  #pass(bytes: Buffer): void {
    if (bytes.length === 0) return;
    const { response, hangup } = this.#parts;
    this.#passed ??= createHash("sha256");
    this.#passed.update(bytes);
    this.#hasWritten = true;
    if (hangup.hasHappened || response.write(bytes) || this.#stall) return;
    // Usage can follow the final event, and must not be left unread behind a slow client.
    if (this.#body?.isOver) return;
    this.#flow?.pause();
    this.#stall = setTimeout(() => response.destroy(), CLIENT_STALL_MS);
    response.once("drain", () => this.#resume());
  }

  #resume(): void {
    clearTimeout(this.#stall);
    this.#stall = undefined;
    this.#flow?.resume();
  }

  /** The provider bills for a reply that nobody waits for, so it is read to its end to learn the cost. */
  #onHangup(): void {
    if (!this.#flow?.hasSent) {
      this.#flow?.abort("the caller left");
      return;
    }
    if (!this.#body?.isOver) this.#abortAfter(ABANDONED_REPLY_MS, "abandoned by its client");
    this.#resume();
  }

  #abortAfter(ms: number, cause: string): void {
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.#flow?.abort(cause), ms);
  }

  #outcomeOf(ending: Ending): Outcome {
    if (ending.kind === "not_sent") return { kind: "not_sent", reason: `no connection was made (${ending.cause})` };
    const { meter } = this.#parts;
    const isIntact = ending.kind === "intact";
    const rest = this.#body?.finish(isIntact);
    if (!rest || !(isIntact || meter.complete)) {
      return { kind: "unknown", reason: `the reply broke off (${isIntact ? "empty" : ending.cause})` };
    }
    this.#heldBack = rest;
    const status = this.#status;
    if (status >= 300 && !isProvidersOwnError(status, rest)) {
      return { kind: "unknown", reason: `a ${status} does not show whether the call ran` };
    }
    if (status < 300 && !meter.complete) return { kind: "unknown", reason: "the reply stopped before its end" };
    const cost = status < 300 ? meter.cost() : { units: 0, breakdown: { provider_status: status } };
    const contentHash = this.#passed?.update(rest).digest("hex") ?? sha256Hex(rest);
    return { kind: "completed", cost, contentHash, excess: "owed" };
  }
}

/**
 * Providers explain their own failures in JSON. A proxy's 5xx means only that it lost sight of the call,
 * and a 303 that the call's result is to be had elsewhere.
 */
function isProvidersOwnError(status: number, body: Buffer): boolean {
  if (status < 500) return status !== 303;
  return [500, 501, 503, 529].includes(status) && /^\s*[[{]/.test(body.toString("latin1", 0, 64));
}

function failureOf(
  { kind, reason }: Exclude<Outcome, { kind: "completed" }>,
  provider: Provider,
  ids: { receiptId: string; requestId: string },
): Refusal {
  if (kind === "not_sent") {
    return new Refusal("not_sent", `Nothing was sent to the provider ${provider.name} or charged: ${reason}.`, ids);
  }
  const fate = "The call may have been billed, so its hold is kept until an operator settles it (chio hold list).";
  return new Refusal("outcome_unknown", `The provider ${provider.name} gave no full answer: ${reason}. ${fate}`, ids);
}
