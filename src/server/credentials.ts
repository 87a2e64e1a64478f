import type { IncomingHttpHeaders } from "node:http";
import { KEY_PREFIX } from "../kernel/bearer-keys.js";

/** The key that a request presents, in any provider's style. Some clients fill two headers, and ours wins. */
export function presentedKey(headers: IncomingHttpHeaders): string | undefined {
  const presented = [headers.authorization?.replace(/^bearer +/i, ""), headers["x-api-key"], headers["x-goog-api-key"]];
  const keys = presented.filter((key): key is string => typeof key === "string" && key !== "");
  return keys.find((key) => key.startsWith(KEY_PREFIX)) ?? keys[0];
}

/** A partner's two headers, if either is there. They win over a key, which its SDK will have insisted on. */
export function presentedCapability(headers: IncomingHttpHeaders): { capability: unknown; proof: unknown } | undefined {
  const { "chio-capability": capability, "chio-proof": proof } = headers;
  return capability === undefined && proof === undefined ? undefined : { capability, proof };
}
