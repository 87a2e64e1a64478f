import { SIGN_IN_LINK_MS } from "../core/limits.js";
import { newBearerKey } from "../kernel/bearer-keys.js";

/** Codes that each start one console session. They are kept by hash, and die with the process. */
export class SignInLinks {
  readonly #expiries = new Map<string, number>();

  /** The code goes in the fragment, which a browser sends to nobody. */
  issue(url: string): string {
    const { key, hash } = newBearerKey();
    this.#expiries.set(hash, Date.now() + SIGN_IN_LINK_MS);
    return `${url}/#sign-in=${key}`;
  }

  redeem(hash: string): boolean {
    const expiresMs = this.#expiries.get(hash) ?? 0;
    this.#expiries.delete(hash);
    return Date.now() < expiresMs;
  }
}
