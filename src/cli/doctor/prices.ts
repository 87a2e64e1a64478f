import { MAX_PRICE_AGE_DAYS } from "../../core/limits.js";
import { CATALOGUE_SOURCE } from "../../models/pricing/catalogue.js";
import { type Finding, findingsOf } from "./finding.js";

const { ok, warn } = findingsOf("prices");

/** The catalogue does not say how old it is. This is the oldest release that the package allows, and a test keeps it so. */
export const KNOWN_RELEASE = { source: "genai-prices 0.1.13", day: "2026-10-15" };

export function checkPriceAge(nowMs = Date.now()): Finding {
  const days = Math.max(0, Math.floor((nowMs - Date.parse(KNOWN_RELEASE.day)) / 86_400_000));
  const age = CATALOGUE_SOURCE === KNOWN_RELEASE.source ? `${days} days old` : `${days} days old at most`;
  const message = `The price catalogue, ${CATALOGUE_SOURCE}, is ${age}.`;
  if (days <= MAX_PRICE_AGE_DAYS) return ok(message);
  return warn(
    `${message} A price that has risen since is charged too low.`,
    "upgrade chio-spend, or check a bill with: chio report invoice FILE",
  );
}
