import type { RefusalData } from "../../core/refusal.js";
import { printable, shortened } from "../../core/text.js";

/** Google and xAI answer a bad key with a 400. */
const BAD_KEY = /"API_KEY_INVALID"|"Incorrect API key provided/;

/**
 * What the agent is told in place of a reply that turns down the gateway's own credentials, which it would take to be
 * about its own. `body` has been scrubbed.
 */
export function denialOf(provider: string, status: number, body: Buffer): RefusalData | undefined {
  const isBadKey = status === 401 || (status === 400 && BAD_KEY.test(body.toString()));
  if (!isBadKey && status !== 403) return undefined;
  // A 403 has many causes, from a region to a model that the account lacks, and only the provider can name it.
  const cause = isBadKey
    ? `does not accept the gateway's own key (${status}). An operator must replace providers.${provider}.key of chio.yaml`
    : `denies this to the gateway's own account (403)${quoted(body)}`;
  return {
    code: "provider_denied",
    message: `The provider ${provider} ${cause}. Your key is fine, and nothing was charged.`,
  };
}

function quoted(body: Buffer): string {
  try {
    const { error } = JSON.parse(body.toString());
    const words = error.message ?? error;
    return typeof words === "string" ? `, and says "${printable(shortened(words))}"` : "";
  } catch {
    // A firewall's page has no message to take.
    return "";
  }
}
