import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import querystring from "node:querystring";
import { redact, redactBytes, redactMasked, spellingsOf } from "../../core/redaction.js";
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
/** These describe the provider's connection, the operator's account or a gateway further along, or repeat an error in base64. */
const NOT_RELAYED =
  /^(connection|keep-alive|transfer-encoding|upgrade|trailer|content-(length|encoding)|set-cookie|location|alt-svc|strict-transport-security|x-error-json|(proxy|access-control|chio)-.+)$/;
const KEY_PARAMETER = /^\$?(key|api[-_]key|access_token|userProject)$/i;
/** An operator's header can be a credential too, such as Azure's `api-key` or a proxy's token. */
const CREDENTIAL_HEADER = /auth|key|token|secret|password|cookie/;

/** Google and xAI answer a bad key with a 400. */
const BAD_KEY = /"API_KEY_INVALID"|"Incorrect API key provided/;
const MESSAGE_START = /(?<="(?:message|error)": ?")/;

/** A shorter key is a local server's placeholder, such as `ollama`, which a model may well write in an answer. */
const MIN_SECRET_LENGTH = { inSuccess: 16, inError: 4 };

/** The credential broker: a provider's key goes to that provider's URL, and comes back in nothing. */
export class Provider {
  readonly origin: string;
  readonly #basePath: string;
  readonly #ownHeaders: Record<string, string>;
  readonly #secrets: { inSuccess: string[]; inError: string[] };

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
    const credentials = Object.entries(this.#ownHeaders)
      .filter(([header]) => CREDENTIAL_HEADER.test(header))
      .map(([, value]) => value.replace(/^(bearer|basic) +/i, ""));
    this.#secrets = {
      inSuccess: spellingsOf(credentials, MIN_SECRET_LENGTH.inSuccess),
      inError: spellingsOf(credentials, MIN_SECRET_LENGTH.inError),
    };
  }

  target(path: string, query = ""): string {
    const forwarded = query.split("&").filter(isNoCredential).join("&");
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
      headers[name] = this.#redact(value, status);
    }
    return headers;
  }

  /** Takes the credentials out of a reply's body. */
  scrub(bytes: Buffer, status: number): Buffer {
    if (status < 300) return redactBytes(bytes, this.#secrets.inSuccess);
    const text = this.#redact(bytes.toString("latin1"), status);
    const isBadKey = status === 401 || (status === 400 && BAD_KEY.test(text));
    return Buffer.from(isBadKey ? text.replace(MESSAGE_START, this.#whoseKey()) : text, "latin1");
  }

  /** How many bytes at the end could be the start of a credential, and must wait for what follows them. */
  unsafeTail(bytes: Buffer): number {
    const secrets = this.#secrets.inSuccess;
    const longest = secrets[0]?.length ?? 0;
    const tail = bytes.toString("latin1", Math.max(0, bytes.length - longest));
    for (let from = 0; from < tail.length; from++) {
      if (secrets.some((secret) => secret.startsWith(tail.slice(from)))) return tail.length - from;
    }
    return 0;
  }

  /** The agent would take the provider's words to be about its own key. Like the body, this is UTF-8 read as Latin-1. */
  #whoseKey(): string {
    const cause = `chio: the provider ${this.name} refused the gateway's own key, and not yours.`;
    const fix = `An operator must replace providers.${this.name}.key in chio.yaml.`;
    return Buffer.from(`${cause} ${fix} The provider says: `).toString("latin1");
  }

  #redact(text: string, status: number): string {
    const { inSuccess, inError } = this.#secrets;
    return status < 300 ? redact(text, inSuccess) : redactMasked(redact(text, inError), inError);
  }
}

function isNoCredential(parameter: string): boolean {
  return !KEY_PARAMETER.test(querystring.unescape(parameter.replace(/=.*/, "")));
}
