import { giveWay } from "../core/give-way.js";
import { memberAt } from "../core/json.js";
import { MAX_LISTINGS } from "../core/limits.js";
import { jsonOrUndefined } from "../core/outside-json.js";
import { faultOfListing, type Listing, readListing } from "./listing.js";

/** What one source offers. A problem is in our words, and never quotes the source. */
export interface Catalogue {
  listings: Listing[];
  problems: string[];
}

/** Reads a source's answer. One bad listing spoils no other. */
export async function readCatalogue(body: string, source: string, now: number): Promise<Catalogue> {
  const served = memberAt(jsonOrUndefined(body), "listings");
  if (!Array.isArray(served)) return { listings: [], problems: ["its answer is not a list of listings"] };
  if (served.length > MAX_LISTINGS) return { listings: [], problems: [`it has more than ${MAX_LISTINGS} listings`] };

  const listings = new Map<string, Listing>();
  const problems = new Set<string>();
  for (const signed of served) {
    const listing = readListing(signed);
    const fault = typeof listing === "string" ? listing : faultOfListing(listing, source, now);
    if (fault) problems.add(`a listing is left out, since ${fault}`);
    else if (typeof listing !== "string") listings.set(listing.id, listing);
    await giveWay();
  }
  return { listings: [...listings.values()], problems: [...problems] };
}
