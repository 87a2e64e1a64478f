import { UsageError } from "../core/errors.js";

/** Where a gateway serves its listings, below its base URL. */
export const LISTINGS_PATH = "/market/v1/listings";

/** A gateway's base URL in one spelling, so that two can be compared. The message never repeats the text. */
export function parseGatewayUrl(typed: string): string {
  const text = typed.trim();
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) throw new UsageError("must start with https:// or http://");
  const { origin, pathname, username, password, search, hash } = new URL(text);
  if (username || password || search || hash) throw new UsageError("must have no user, password, query or fragment");
  return origin + pathname.replace(new RegExp(`(${LISTINGS_PATH}|/v1)?/*$`), "");
}
