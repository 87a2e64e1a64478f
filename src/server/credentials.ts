import type { IncomingHttpHeaders } from "node:http";
import { KEY_PREFIX } from "../kernel/bearer-keys.js";

/** The key that a request presents, in any provider's style. Some clients fill two headers, and ours wins. */
export function presentedKey(headers: IncomingHttpHeaders): string | undefined {
  const presented = [headers.authorization?.replace(/^bearer +/i, ""), headers["x-api-key"], headers["x-goog-api-key"]];
  const keys = presented.filter((key): key is string => typeof key === "string" && key !== "");
  return keys.find((key) => key.startsWith(KEY_PREFIX)) ?? keys[0];
}
