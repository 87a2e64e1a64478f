import type { IncomingHttpHeaders } from "node:http";
import { Agent, type Dispatcher } from "undici";
import { codeOf, errorWith } from "../core/errors.js";
import { MAX_PURCHASE_BYTES, PROVIDER_CONNECT_MS } from "../core/limits.js";

export interface SellerRequest {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

export interface SellerReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** A `reason` goes on receipts, so it holds codes and never the other side's words. */
export type Exchange = ({ kind: "answered" } & SellerReply) | { kind: "not_sent" | "lost"; reason: string };

/** A shorter value in a header, such as a version, turns up in replies by chance. */
export const MIN_REDACTED_LENGTH = 8;

export function isSuccess({ status }: SellerReply): boolean {
  return status >= 200 && status < 300;
}

/** Requests to sellers. It follows no redirect and repeats nothing, and it knows whether a byte has left. */
export class SellerHttp {
  readonly #agent = new Agent({ connect: { timeout: PROVIDER_CONNECT_MS }, headersTimeout: 0, bodyTimeout: 0 });

  send({ url, method, headers, body }: SellerRequest, timeoutMs: number): Promise<Exchange> {
    return new Promise((resolve) => {
      let timer: NodeJS.Timeout | undefined;
      let head = { status: 0, headers: {} as IncomingHttpHeaders };
      let size = 0;
      const chunks: Buffer[] = [];
      const end = (exchange: Exchange) => {
        clearTimeout(timer);
        resolve(exchange);
      };
      const handler: Dispatcher.DispatchHandler = {
        onRequestStart(controller) {
          timer ??= setTimeout(() => controller.abort(errorWith("TIMEOUT")), timeoutMs);
        },
        onResponseStart(_controller, status, headers) {
          head = { status, headers };
        },
        onResponseData(controller, chunk) {
          size += chunk.length;
          if (size > MAX_PURCHASE_BYTES) controller.abort(errorWith("REPLY_TOO_LARGE"));
          else chunks.push(chunk);
        },
        onResponseEnd: () => end({ kind: "answered", ...head, body: Buffer.concat(chunks) }),
        onResponseError(_controller, error) {
          const code = codeOf(error) ?? "no answer";
          if (size > MAX_PURCHASE_BYTES)
            end({ kind: "lost", reason: `the reply is over ${MAX_PURCHASE_BYTES / 2 ** 20} MiB` });
          else if (timer) end({ kind: "lost", reason: `the reply was lost (${code})` });
          else end({ kind: "not_sent", reason: `the connection failed (${code})` });
        },
      };
      const path = url.pathname + url.search;
      this.#agent.dispatch({ origin: url.origin, path, method, headers, body, idempotent: false }, handler);
    });
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
