import { z } from "zod";
import { sha256Hex } from "../core/hash.js";
import { Refusal } from "../core/refusal.js";
import { readArguments } from "./arguments.js";
import type { Ending } from "./rules.js";
import { type Exchange, isSuccess, type SellerRequest } from "./seller-http.js";
import type { PaymentSettings } from "./settings.js";

/** These frame the request or carry a payment, and only the kernel sets them. */
const KERNEL_HEADER =
  /^(host|connection|keep-alive|upgrade|expect|te|transfer-encoding|content-length|accept-encoding|proxy-.*|payment-.*|x-payment.*)$/i;

export const fetchArguments = z.strictObject({
  url: z.string().describe("A URL under one of the listed sellers."),
  method: z
    .string()
    .toUpperCase()
    .regex(/^(GET|HEAD|POST|PUT|PATCH|DELETE)$/)
    .optional()
    .describe("GET, or POST if there is a body."),
  headers: z.record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/)).optional(),
  body: z.string().optional(),
  max_price: z.string().optional().describe("The most to pay, like USD 0.05."),
});

export function readFetch(raw: unknown): SellerRequest {
  const { url, method, headers = {}, body } = readArguments(fetchArguments, raw);
  const parsed = URL.parse(url.trim());
  if (!parsed || parsed.username || parsed.password) {
    throw new Refusal("malformed", "url must be a whole URL, with no user or password.");
  }
  if (Object.keys(headers).some((name) => KERNEL_HEADER.test(name))) {
    throw new Refusal("malformed", "headers may not set the host, the framing or a payment. The kernel does that.");
  }
  return { url: parsed, method: method ?? (body === undefined ? "GET" : "POST"), headers, body };
}

/** The listed seller whose URL is the longest that a URL lies under. */
export function sellerOfUrl({ sellers }: PaymentSettings, { origin, pathname }: URL): string | undefined {
  // Some servers decode a slash, or drop a parameter, before they resolve dots.
  if (/(\/|%2f|%5c)(\.|%2e){2}(\/|%2f|%5c|;|%3b|$)/i.test(pathname)) return undefined;
  const [longest] = Object.entries(sellers)
    .filter(([, { rail, url }]) => rail !== "acp" && `${origin}${pathname}/`.startsWith(`${url}/`))
    .sort(([, one], [, another]) => another.url.length - one.url.length);
  return longest?.[0];
}

/** `ours` replace the agent's headers of the same names, however those are spelt. */
export function withHeaders(request: SellerRequest, ours: Record<string, string> = {}): SellerRequest {
  const entries = [...Object.entries(request.headers), ...Object.entries(ours)];
  return { ...request, headers: Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), value])) };
}

export function endingOf(exchange: Exchange): Ending {
  if (exchange.kind !== "answered") {
    return { kind: exchange.kind === "lost" ? "undelivered" : "not_sent", reason: exchange.reason };
  }
  const contentHash = sha256Hex(exchange.body);
  if (isSuccess(exchange)) return { kind: "delivered", contentHash };
  return { kind: "undelivered", reason: `the seller answered HTTP ${exchange.status}`, contentHash };
}
