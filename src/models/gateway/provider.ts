import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import type { RequestHeaders } from "../protocols/protocol.js";
import type { ProviderApi } from "../settings.js";

export interface ProviderAccess {
  api: ProviderApi;
  url: string;
  key?: string;
  /** The operator's own headers, such as the OpenAI project that pays. */
  headers?: Record<string, string>;
}

const CREDENTIALS: Record<ProviderApi, (key: string) => Record<string, string>> = {
  openai: (key) => ({ authorization: `Bearer ${key}` }),
  anthropic: (key) => ({ "x-api-key": key }),
  gemini: (key) => ({ "x-goog-api-key": key }),
};

/** Only known headers go on, since an unknown one could choose another payer, host or price. */
const FORWARDED =
  /^(accept|user-agent|openai-beta|originator|(session|conversation|thread)[-_]id|http-referer|x-(app|title|goog-api-client|client-request-id|openai-subagent)|anthropic-.+|x-(stainless|codex|claude-code)-.+)$/;
const PAYER = /^(openai|anthropic)-(organization|project|workspace|user-profile)/;
/** These describe the provider's connection, the operator's account, or a gateway further along. */
const NOT_RELAYED =
  /^(connection|keep-alive|transfer-encoding|upgrade|trailer|content-(length|encoding)|set-cookie|location|alt-svc|strict-transport-security|(proxy|access-control|chio)-.+)$/;
const KEY_PARAMETERS = /(^|&)\$?(key|api[-_]key|access_token|userProject)=[^&]*/gi;

const REDACTED = "[redacted]";
/** A shorter key is a local server's placeholder, such as `ollama`, which a model may well write in an answer. */
const MIN_SECRET_LENGTH = { inSuccess: 16, inError: 4 };

/** The credential broker: a provider's key goes to that provider's URL, and comes back in nothing. */
export class Provider {
  readonly origin: string;
  readonly #basePath: string;
  readonly #ownHeaders: Record<string, string>;
  readonly #key: string;
  readonly #spellings: string[];

  constructor(
    readonly name: string,
    { api, url, key, headers = {} }: ProviderAccess,
  ) {
    const base = new URL(url);
    this.origin = base.origin;
    this.#basePath = base.pathname.replace(/\/+$/, "");
    this.#ownHeaders = {
      ...Object.fromEntries(Object.entries(headers).map(([header, value]) => [header.toLowerCase(), value])),
      ...(key !== undefined && CREDENTIALS[api](key)),
      "content-type": "application/json",
      "accept-encoding": "identity",
    };
    this.#key = key ?? "";
    const inJson = JSON.stringify(this.#key).slice(1, -1);
    this.#spellings = [...new Set([this.#key, inJson, inJson.replaceAll("/", "\\/"), encodeURIComponent(this.#key)])];
  }

  target(path: string, query = ""): string {
    const forwarded = query.replace(KEY_PARAMETERS, "").replace(/^&/, "");
    return this.#basePath + path + (forwarded && `?${forwarded}`);
  }

  requestHeaders(fromClient: RequestHeaders): Record<string, string | string[]> {
    const headers: Record<string, string | string[]> = {};
    for (const name in fromClient) {
      const value = fromClient[name];
      if (value !== undefined && FORWARDED.test(name) && !PAYER.test(name)) headers[name] = value;
    }
    return Object.assign(headers, this.#ownHeaders);
  }

  replyHeaders(fromProvider: IncomingHttpHeaders, status: number): OutgoingHttpHeaders {
    const headers: OutgoingHttpHeaders = {};
    for (const name in fromProvider) {
      if (NOT_RELAYED.test(name) || PAYER.test(name)) continue;
      const value = String(fromProvider[name]);
      headers[name] = this.#isSecret(status) ? this.#redact(value) : value;
    }
    return headers;
  }

  /** The same bytes, unless they hold the key. */
  scrub(bytes: Buffer, status: number): Buffer {
    if (!this.#isSecret(status) || !this.#spellings.some((spelling) => bytes.includes(spelling))) return bytes;
    return Buffer.from(this.#redact(bytes.toString("latin1")), "latin1");
  }

  /** How many bytes at the end could be the start of the key, and must wait for what follows them. */
  unsafeTail(bytes: Buffer): number {
    const longest = Math.max(...this.#spellings.map((spelling) => spelling.length));
    const tail = bytes.toString("latin1", Math.max(0, bytes.length - longest));
    for (let from = 0; from < tail.length; from++) {
      if (this.#spellings.some((spelling) => spelling.startsWith(tail.slice(from)))) return tail.length - from;
    }
    return 0;
  }

  #isSecret(status: number): boolean {
    return this.#key.length >= (status < 300 ? MIN_SECRET_LENGTH.inSuccess : MIN_SECRET_LENGTH.inError);
  }

  #redact(text: string): string {
    return this.#spellings.reduce((scrubbed, spelling) => scrubbed.replaceAll(spelling, REDACTED), text);
  }
}
