import { parseDurationMs } from "../../core/duration.js";
import { UsageError } from "../../core/errors.js";
import { parseStrictJson } from "../../core/json-document.js";
import { DEFAULT_DELEGATION_MS } from "../../core/limits.js";
import { parseMoney } from "../../core/money.js";
import { parsePublicKey } from "../../core/public-key.js";
import type { Signer } from "../../core/signature.js";
import { type Capability, type Constraint, timeStatus } from "../capability.js";
import { parsePattern } from "../scope.js";
import { actionOf } from "./action.js";
import { type Chain, lastOf, narrowToken } from "./chain.js";
import { encodeChain, encodeProof, readChain } from "./headers.js";
import { signerOf } from "./key-pair.js";
import { signProof } from "./proof.js";

export interface Holder {
  /** What `chio partner capability` prints or `narrowCapability` gives, as it is or as JSON text. */
  capability: Capability | Capability[] | string;
  /** The private key of the capability's subject, in hex. */
  privateKey: string;
}

/** A sub-agent's terms. Whatever is left out stays as the holder has it. */
export interface SubAgentTerms {
  /** The sub-agent's own. */
  publicKey: string;
  /** Like `USD 2.50`, for the token's whole life. */
  budget: string;
  perCall?: string;
  allow?: string[];
  maxCalls?: number;
  /** Like `30m`. The default is a day, and no token outlives its parent. */
  expiresIn?: string;
  /** Added to the holder's. */
  constraints?: Constraint[];
  /** False keeps the sub-agent from narrowing further. */
  delegate?: boolean;
}

/** A `fetch` that adds the capability and a new proof to each request. `url` is the gateway's, and it calls no other. */
export function partnerFetch(
  { url, ...holder }: Holder & { url: string | URL },
  send: (url: string, init: RequestInit) => Promise<Response> = (...request) => fetch(...request),
): typeof fetch {
  const { chain, signer } = readHolder(holder);
  const capability = encodeChain(chain);
  const gateway = new URL(url);
  const root = gateway.origin + gateway.pathname.replace(/(\/v1)?\/?$/, "");
  return async (input, init) => {
    const request = new Request(input, init);
    const { origin, pathname, search } = new URL(request.url);
    if (!(origin + pathname).startsWith(`${root}/`)) {
      throw new UsageError(`This fetch calls only ${root}. Set the client's base URL to it.`);
    }
    const { method, signal } = request;
    const headers = Object.fromEntries(request.headers);
    const body = request.body && Buffer.from(await request.arrayBuffer());
    const target = (origin + pathname).slice(root.length) + search;
    const action = actionOf({ method, target, headers, body: body ?? Buffer.alloc(0) });
    const proof = encodeProof(signProof(lastOf(chain), action, signer, nowSeconds()));
    const signed = { ...headers, "chio-capability": capability, "chio-proof": proof };
    // A redirect would hand an unused proof to another host.
    return send(request.url, {
      ...init,
      method,
      signal: init?.signal ?? signal,
      headers: signed,
      body,
      redirect: "manual",
    });
  };
}

/** Makes a narrower capability for a sub-agent, offline. The result holds every ancestor token, and no secret. */
export function narrowCapability(holder: Holder, terms: SubAgentTerms): Capability[] {
  const { chain, signer } = readHolder(holder);
  const {
    publicKey,
    budget,
    perCall,
    allow,
    maxCalls,
    expiresIn,
    constraints = [],
    delegate = true,
    ...unknown
  } = terms;
  // A misspelt limit must not leave the sub-agent without one.
  const [stray] = Object.keys(unknown);
  if (stray) throw new UsageError(`${stray} is not one of a sub-agent's terms.`);
  if (timeStatus(lastOf(chain), nowSeconds()) === "expired") throw new UsageError("The capability has expired.");
  const narrowing = {
    subject: parsePublicKey(String(publicKey), "publicKey"),
    limit: parseMoney(String(budget)),
    perCall: perCall === undefined ? undefined : parseMoney(String(perCall)),
    allow: allow && [allow].flat().map(parsePattern),
    maxCalls,
    lifetimeSeconds: Math.ceil(
      (expiresIn === undefined ? DEFAULT_DELEGATION_MS : parseDurationMs(String(expiresIn))) / 1000,
    ),
    constraints,
    mayDelegate: delegate,
  };
  const narrowed = readChain([...chain, narrowToken(lastOf(chain), signer, narrowing, nowSeconds())]);
  // One that is too large to present is refused now, and not when the sub-agent first calls.
  encodeChain(narrowed);
  return narrowed;
}

function readHolder({ capability, privateKey }: Holder): { chain: Chain; signer: Signer } {
  const chain = readChain(typeof capability === "string" ? parseStrictJson(capability.trim()) : capability);
  const signer = signerOf(privateKey);
  const { subject } = lastOf(chain);
  if (signer.publicKey !== subject)
    throw new UsageError(`privateKey is not that of the capability's subject, ${subject}.`);
  return { chain, signer };
}

function nowSeconds(): number {
  return Math.floor(Date.now() / 1000);
}
