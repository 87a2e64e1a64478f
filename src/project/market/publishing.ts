import { DEFAULT_LISTING_MS, HINT_PERIOD_MS } from "../../core/limits.js";
import { SCALED_CURRENCY } from "../../core/money.js";
import { parseResource } from "../../core/resource.js";
import { checkpointNow } from "../../evidence/log/checkpoints.js";
import type { Ledger } from "../../ledger/ledger.js";
import type { Operation, View } from "../../ledger/operation.js";
import { headOf, recordEvent, secondsOf } from "../../ledger/rules/log.js";
import { LISTING_SCHEMA, type ListingTerms } from "../../market/listing.js";
import { resourceOf } from "../../receipts/describe.js";
import { priceOf } from "../../tools/settings.js";
import { type PolicySettings, readPolicy } from "../stored-policy.js";
import { hintsOf } from "./receipts.js";
import { PUBLISHED_ID, published } from "./rows.js";

type Draft = Omit<ListingTerms, "expires_at">;

interface Publication {
  occasion: "now" | "when_due";
  /** What the drafts were made under. */
  policyRevision: number;
  kernelKey: string;
  lifetimeMs: number;
  drafts: Draft[];
}

/** The signed listing of each offer, in canonical JSON. */
export async function publishListings(ledger: Ledger, occasion: Publication["occasion"]): Promise<string[]> {
  for (;;) {
    const current = occasion === "when_due" && (await ledger.read(currentListings));
    if (current) return current;
    const { kernelKey } = await ledger.read(headOf);
    const { revision: policyRevision, policy } = await readPolicy(ledger);
    if (!policy.market?.offers?.length) return [];
    const lifetimeMs = policy.market.expires_in ?? DEFAULT_LISTING_MS;
    const drafts = await draftsOf(ledger, policy);
    const signed = await ledger.commit(publish, { occasion, policyRevision, kernelKey, lifetimeMs, drafts });
    if (signed) return signed;
  }
}

function currentListings(view: View): string[] | undefined {
  const [last, { policyHash, kernelKey }] = [view.books.get(published, PUBLISHED_ID), headOf(view)];
  const isCurrent = last?.policyHash === policyHash && last.kernelKey === kernelKey && view.nowMs < last.renewAtMs;
  return isCurrent ? last.listings : undefined;
}

async function draftsOf(ledger: Ledger, { market, tools }: PolicySettings): Promise<Draft[]> {
  const { offers = [], url, name: seller } = market ?? {};
  const since = secondsOf(Date.now() - HINT_PERIOD_MS);
  const { size, note: checkpoint } = await checkpointNow(ledger);
  const tally = await hintsOf(
    ledger,
    offers.map(({ resource }) => resource),
    { since, through: size },
  );
  return offers.map(({ resource, description }) => {
    const { server: tool_server = "", tool: tool_name = "" } = parseResource(resource) ?? {};
    const settings = tools[tool_server];
    const units = settings && priceOf(settings, tool_name);
    if (url === undefined || units === undefined) throw new Error(`the stored policy cannot offer ${resource}`);
    const hint = { checkpoint, since, ...tally.countsOf(resource) };
    const price = { units, currency: SCALED_CURRENCY } as const;
    return { schema: LISTING_SCHEMA, url, tool_server, tool_name, price, seller, description, hint };
  });
}

/** Gives nothing if the config or the key has changed since the drafts were made. */
const publish: Operation<Publication, string[] | undefined> = {
  name: "publishListings",
  decide(context, { occasion, policyRevision, kernelKey, lifetimeMs, drafts }) {
    const { books, nowMs } = context;
    const head = headOf(context);
    if (head.policyRevision !== policyRevision || head.kernelKey !== kernelKey) return undefined;
    // Another gateway may have got here first.
    const current = occasion === "when_due" && currentListings(context);
    if (current) return current;
    const listings = drafts.map((draft) => {
      const listing: ListingTerms = { ...draft, expires_at: secondsOf(nowMs + lifetimeMs) };
      const summary = `${resourceOf(listing)} is listed for discovery`;
      return recordEvent(context, { type: "listing_published", summary, listing }, undefined, "advisory_only").json;
    });
    const renewAtMs = nowMs + lifetimeMs / 2;
    books.put(published, { id: PUBLISHED_ID, policyHash: head.policyHash, kernelKey, renewAtMs, listings });
    return listings;
  },
};
