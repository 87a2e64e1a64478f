import type { IncomingMessage, ServerResponse } from "node:http";
import { MAX_KEPT_BODY_BYTES, MAX_REQUEST_BYTES, PRESUMED_BODY_BYTES } from "../core/limits.js";
import { Refusal } from "../core/refusal.js";
import type { Caller } from "../ledger/rules/admission.js";
import { findEndpoint } from "../models/endpoints.js";
import { type ClientRequest, headOfRequest, type RequestHead } from "../models/gateway/exchange.js";
import { type ModelGateway, requestTooLarge } from "../models/gateway/gateway.js";
import type { Callers } from "./callers.js";
import { answerError } from "./errors.js";
import { Intake } from "./intake.js";
import type { Observer } from "./observe.js";

/** Gives a listener that serves a request if it is a model call, and says whether it was. */
export function modelRoutes(models: ModelGateway, callers: Callers, observer: Observer) {
  const intake = new Intake();

  async function serve(head: RequestHead, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const call = new SocketRequest(head);
    observer.watch(request, response, call);
    const found = await callers.identify(head.headers);
    if (typeof found !== "function") call.caller = found;
    const bytes = Number(head.headers["content-length"] ?? PRESUMED_BODY_BYTES);
    if (bytes > MAX_REQUEST_BYTES) throw tooLarge(response);
    if (bytes > MAX_KEPT_BODY_BYTES && !response.destroyed) {
      // A partner has no name until its body has been read.
      const { granted, release } = intake.share(call.caller?.agent ?? `${head.headers["chio-capability"]}`, bytes);
      call.onSent = release;
      response.once("close", release);
      await granted;
    }
    await call.read(request, response);
    call.caller = typeof found === "function" ? await found(call.asSent(request)) : found;
    call.refusal = await models.handle(call.caller, call, response);
  }

  return (request: IncomingMessage, response: ServerResponse): boolean => {
    const head = headOfRequest(request);
    if (!findEndpoint(head.method, head.path)) return false;
    serve(head, request, response).catch((error) => answerError(error, request, response));
    return true;
  };
}

/** Closing the connection is the only way to stop the rest from being sent. */
function tooLarge(response: ServerResponse): Refusal {
  if (!response.headersSent) response.setHeader("connection", "close");
  return requestTooLarge();
}

const NO_BODY = Buffer.alloc(0);

/** The body's only owner. A variable of a suspended function would keep it for as long as the reply lasts. */
class SocketRequest implements ClientRequest {
  readonly method: string;
  readonly path: string;
  readonly query: string;
  readonly headers: ClientRequest["headers"];
  caller: Caller | undefined;
  refusal: Refusal | undefined;
  onSent: (() => void) | undefined;
  #body: Buffer = NO_BODY;

  constructor(head: RequestHead) {
    this.method = head.method;
    this.path = head.path;
    this.query = head.query;
    this.headers = head.headers;
  }

  read(request: IncomingMessage, response: ServerResponse): Promise<void> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let size = 0;
      const brokenOff = () => reject(new Refusal("malformed", "The request broke off before its end."));
      if (request.destroyed) return brokenOff();
      request.on("error", brokenOff);
      request.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size <= MAX_REQUEST_BYTES) return void chunks.push(chunk);
        chunks.length = 0;
        reject(tooLarge(response));
      });
      request.on("end", () => {
        this.#body = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
        chunks.length = 0;
        resolve();
      });
    });
  }

  asSent({ url = "" }: IncomingMessage) {
    return { method: this.method, target: url, headers: this.headers, body: this.#body };
  }

  takeBody(): Buffer {
    const body = this.#body;
    this.#body = NO_BODY;
    return body;
  }
}
