import type { OutgoingHttpHeaders } from "node:http";
import { PassThrough, Readable } from "node:stream";
import type { ClientRequest, ClientResponse } from "./exchange.js";

/** A `fetch` that answers in this process. Only the URL's path counts: the config says which host serves a model. */
export function inProcessFetch(
  handle: (request: ClientRequest, response: ClientResponse) => Promise<void>,
): typeof fetch {
  return async (input, init) => {
    const request = new Request(input, init);
    const { pathname, search } = new URL(request.url);
    const body = Buffer.from(await request.arrayBuffer());
    request.signal.throwIfAborted();
    const path = pathname.slice(Math.max(0, pathname.search(/\/v1(beta)?\//)));
    const headers = Object.fromEntries(request.headers);
    return new Promise((resolve, reject) => {
      const response = new FetchResponse(request, resolve, reject);
      handle({ method: request.method, path, query: search.slice(1), headers, body }, response).catch((error) =>
        response.destroy(error),
      );
    });
  };
}

const STATUSES_WITHOUT_BODY = [204, 205, 304];

class FetchResponse extends PassThrough implements ClientResponse {
  headersSent = false;

  constructor(
    // A request follows its caller's signal only for as long as something holds on to it.
    readonly request: Request,
    readonly resolve: (response: Response) => void,
    reject: (reason: unknown) => void,
  ) {
    super();
    const { signal } = request;
    signal.addEventListener("abort", () => this.destroy(signal.reason), { once: true });
    this.once("error", reject);
    this.once("close", () => this.headersSent || reject(new TypeError("fetch failed")));
  }

  writeHead(status: number, headers: OutgoingHttpHeaders): void {
    this.headersSent = true;
    if (this.destroyed) return;
    const body = STATUSES_WITHOUT_BODY.includes(status) ? null : (Readable.toWeb(this) as ReadableStream);
    const entries = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
    this.resolve(new Response(body, { status, headers: entries }));
  }

  flushHeaders(): void {
    // They reached the caller in writeHead.
  }
}
