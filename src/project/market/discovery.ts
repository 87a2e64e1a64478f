import { Agent, request } from "undici";
import { codeOf, UsageError } from "../../core/errors.js";
import { MARKET_FETCH_MS, MAX_LISTINGS_BYTES } from "../../core/limits.js";
import { CURRENCY, formatAmount } from "../../core/money.js";
import { formatResource } from "../../core/resource.js";
import { Abbreviation } from "../../ledger/abbreviations.js";
import type { Ledger } from "../../ledger/ledger.js";
import { secondsOf } from "../../ledger/rules/log.js";
import { isoTime } from "../../ledger/windows.js";
import { LISTINGS_PATH } from "../../market/address.js";
import { type Catalogue, readCatalogue } from "../../market/catalogue.js";
import { type Listing, revocationRate } from "../../market/listing.js";
import { matches, type Ranked, rank } from "../../market/ranking.js";
import { readPolicy } from "../stored-policy.js";
import { sellerReputations } from "./receipts.js";
import { activeListings } from "./tools.js";
import type { ActiveListing, Discovery, FoundListing } from "./types.js";

type Source = Catalogue & { source: string };

export async function discover(ledger: Ledger, search: string): Promise<Discovery> {
  const [sources, active] = await Promise.all([askSources(ledger), activeListings(ledger)]);
  const found = sources.flatMap(({ listings }) => listings).filter((listing) => matches(listing, search));
  const reputations = await sellerReputations(ledger, [...new Set(found.map(({ issuer }) => issuer))]);
  return {
    listings: rank(found, reputations).map((ranked) => shown(ranked, active)),
    problems: sources.flatMap((it) =>
      [...it.problems, ...departures(it, active)].map((problem) => ({ source: it.source, problem })),
    ),
  };
}

export async function findListing(ledger: Ledger, id: string): Promise<Listing> {
  const sources = await askSources(ledger);
  const offered = sources.flatMap(({ listings }) => listings);
  try {
    return new Abbreviation("lst", id).among(offered, "listing now on offer");
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const problems = sources.flatMap(({ source, problems }) => problems.map((problem) => `\n  ${source}: ${problem}`));
    throw new UsageError(
      `${error.message} A new price or key gives a new id: see chio market list.${problems.join("")}`,
    );
  }
}

async function askSources(ledger: Ledger): Promise<Source[]> {
  const sources = new Set((await readPolicy(ledger)).policy.market?.sources);
  return Promise.all([...sources].map(async (source) => ({ source, ...(await fetchCatalogue(source)) })));
}

/** Follows no redirect, and sends nothing of this kernel's. */
export async function fetchCatalogue(source: string, timeoutMs = MARKET_FETCH_MS): Promise<Catalogue> {
  const failed = (problem: string) => ({ listings: [], problems: [problem] });
  const dispatcher = new Agent({ maxResponseSize: MAX_LISTINGS_BYTES, connect: { timeout: timeoutMs } });
  const signal = AbortSignal.timeout(timeoutMs);
  let text: string;
  try {
    const { statusCode, body } = await request(source + LISTINGS_PATH, { dispatcher, signal });
    if (statusCode !== 200) return failed(`it answered HTTP ${statusCode}`);
    text = await body.text();
  } catch (error) {
    if (signal.aborted) return failed(`it did not answer within ${timeoutMs / 1000} s`);
    if (codeOf(error) !== "UND_ERR_RES_EXCEEDED_MAX_SIZE") return failed(`it could not be read (${codeOf(error)})`);
    return failed(`its answer is over ${MAX_LISTINGS_BYTES / 2 ** 20} MiB`);
  } finally {
    await dispatcher.destroy();
  }
  return readCatalogue(text, source, secondsOf(Date.now()));
}

/** The activations that a source's listings no longer bear out. */
function departures({ source, listings, problems }: Source, active: ActiveListing[]): string[] {
  if (problems.length > 0 && listings.length === 0) return [];
  return active
    .filter(({ url, listing_id }) => url === source && !listings.some(({ id }) => id === listing_id))
    .map(({ resource, issuer }) =>
      listings.some((listing) => listing.issuer !== issuer)
        ? `it now signs with another key than the one that ${resource} pins`
        : `it no longer offers ${resource} at the pinned price`,
    );
}

function shown({ listing, score, reasons }: Ranked, active: ActiveListing[]): FoundListing {
  const { id, seller, description, url, issuer, price, hint, signed } = listing;
  return {
    id,
    seller,
    description,
    resource: formatResource({ server: listing.tool_server, tool: listing.tool_name }),
    url,
    issuer,
    currency: CURRENCY,
    price: formatAmount(price.units),
    receipt_volume: hint.receipt_volume,
    revocation_rate: revocationRate(hint),
    expires_at: isoTime(listing.expires_at * 1000),
    score,
    reasons,
    active_as: active.filter(({ listing_id }) => listing_id === id).map(({ resource }) => resource),
    signed,
  };
}
