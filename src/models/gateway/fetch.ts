import { EventEmitter } from "node:events";
import type { OutgoingHttpHeaders } from "node:http";
import { FETCH_BUFFER_BYTES } from "../../core/limits.js";
import type { ClientRequest, ClientResponse } from "./exchange.js";

/** A `fetch` that answers in this process. Only the URL's path counts: the config says which host serves a model. */
export function inProcessFetch(
  handle: (request: ClientRequest, response: ClientResponse) => Promise<unknown>,
): typeof fetch {
  return async (input, init) => {
    const request = new Request(input, init);
    const incoming = await clientRequestOf(request);
    request.signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const response = new FetchResponse(request, resolve, reject);
      handle(incoming, response).catch((error) => response.destroy(error));
    });
  };
}

async function clientRequestOf(request: Request): Promise<ClientRequest> {
  const { pathname, search } = new URL(request.url);
  const unread = [Buffer.from(await request.arrayBuffer())];
  return {
    method: request.method,
    path: pathname.slice(Math.max(0, pathname.search(/\/v1(beta)?\//))),
    query: search.slice(1),
    headers: Object.fromEntries(request.headers),
    takeBody: () => unread.pop() ?? Buffer.alloc(0),
  };
}

const STATUSES_WITHOUT_BODY = [204, 205, 304];

/** Node's own adapter reports a broken stream as an AbortError, which the SDKs take for a quiet end. */
class FetchResponse extends EventEmitter implements ClientResponse {
  headersSent = false;
  destroyed = false;
  #body: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor(
    // A request follows its caller's signal only for as long as something holds on to it.
    readonly request: Request,
    readonly resolve: (response: Response) => void,
    readonly reject: (reason: unknown) => void,
  ) {
    super();
    request.signal.addEventListener("abort", () => this.destroy(request.signal.reason), { once: true });
  }

  writeHead(status: number, headers: OutgoingHttpHeaders): void {
    this.headersSent = true;
    if (this.destroyed) return;
    const body = STATUSES_WITHOUT_BODY.includes(status) ? null : this.#openBody();
    const entries = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
    this.resolve(new Response(body, { status, headers: entries }));
  }

  flushHeaders(): void {
    // They reached the caller in writeHead.
  }

  write(chunk: Buffer | string): boolean {
    if (this.destroyed || !this.#body) return true;
    // A copy, since a small Buffer is a view of a pool that also holds other calls' bytes.
    if (chunk.length > 0) this.#body.enqueue(new Uint8Array(typeof chunk === "string" ? Buffer.from(chunk) : chunk));
    return (this.#body.desiredSize ?? 0) > 0;
  }

  end(chunk: Buffer | string): void {
    this.write(chunk);
    if (!this.destroyed) this.#body?.close();
  }

  destroy(reason: unknown = new TypeError("terminated")): void {
    if (this.destroyed) return;
    this.destroyed = true;
    this.reject(reason);
    this.#body?.error(reason);
    this.#emitSoon("close");
  }

  #openBody(): ReadableStream<Uint8Array> {
    return new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#body = controller;
        },
        pull: () => this.#emitSoon("drain"),
        cancel: () => this.destroy(),
      },
      { highWaterMark: FETCH_BUFFER_BYTES, size: (chunk) => chunk.length },
    );
  }

  /** Listeners resume the provider's connection, which cannot be done from within its own parser. */
  #emitSoon(event: "drain" | "close"): void {
    queueMicrotask(() => this.emit(event));
  }
}
