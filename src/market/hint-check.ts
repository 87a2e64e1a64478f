import { CLOCK_SLACK_SECONDS, HINT_PERIOD_MS, MAX_HINT_DELAY_SECONDS } from "../core/limits.js";
import { formatMoney } from "../core/money.js";
import { resourceOf } from "../receipts/describe.js";
import { type HintCounts, HintTally, type LogFact } from "./hints.js";
import type { Listing } from "./listing.js";

export interface HintFinding {
  claim: "log" | "period" | "price" | keyof HintCounts;
  /** `unknown` if the log can neither bear the claim out nor contradict it. */
  result: "matches" | "differs" | "unknown";
  detail: string;
}

export interface AuditedFact extends LogFact {
  id: string;
  /** The size of the log when the call's hold was taken. */
  hold?: { heldAfter: number };
}

/** Compares a listing's claims with its issuer's log, which the caller authenticates and gives in order. */
export class HintCheck {
  readonly #listing: Listing;
  readonly #resource: string;
  readonly #periodEnd: number;
  readonly #tally: HintTally;
  /** Paid calls under the last config, since an earlier one may rightly have had another price. */
  #priced = { after: 0, same: 0, other: 0 };
  #leftOut = 0;
  #isInLog = false;

  constructor(listing: Listing) {
    this.#listing = listing;
    this.#resource = resourceOf(listing);
    this.#periodEnd = listing.hint.since + HINT_PERIOD_MS / 1000;
    this.#tally = new HintTally(listing.hint.since);
  }

  add(fact: AuditedFact, position: number): void {
    if (fact.id === this.#listing.signed.id) this.#isInLog = true;
    if (position > this.#listing.logSize) {
      if (fact.timestamp < this.#periodEnd - CLOCK_SLACK_SECONDS) this.#leftOut++;
      return;
    }
    this.#tally.add(fact);
    if (fact.event?.type === "config_applied") this.#priced = { after: position, same: 0, other: 0 };
    if (fact.resource === this.#resource && fact.charged && (fact.hold?.heldAfter ?? 0) >= this.#priced.after) {
      this.#priced[fact.charged === this.#listing.price.units ? "same" : "other"]++;
    }
  }

  get findings(): HintFinding[] {
    const counts = this.#tally.countsOf(this.#resource);
    const counted = (["receipt_volume", "buyers", "revoked_buyers"] as const).map((claim): HintFinding => {
      const [claimed, found] = [this.#listing.hint[claim], counts[claim]];
      const result = claimed === found ? "matches" : "differs";
      return { claim, result, detail: `the hint says ${claimed}, and the log has ${found}` };
    });
    return [this.#period(), this.#price(), ...counted];
  }

  /** True counts would still mislead if the seller could choose which part of its log they cover. */
  #period(): HintFinding {
    const differs = (detail: string): HintFinding => ({ claim: "period", result: "differs", detail });
    const period = `the ${HINT_PERIOD_MS / 86_400_000} days before the listing`;
    if (!this.#isInLog) return differs("the listing is not in the export; ask for one that was made after it");
    if (Math.abs(this.#listing.signed.timestamp - this.#periodEnd) > MAX_HINT_DELAY_SECONDS) {
      return differs(`the hint does not count ${period}`);
    }
    if (this.#leftOut > 0) return differs(`its checkpoint leaves out ${this.#leftOut} receipts of ${period}`);
    return { claim: "period", result: "matches", detail: `the hint counts ${period}` };
  }

  #price(): HintFinding {
    const { same, other } = this.#priced;
    if (same + other === 0) {
      return { claim: "price", result: "unknown", detail: "no call was paid for under the listing's config" };
    }
    const price = formatMoney(this.#listing.price.units);
    const detail = `${same} of ${same + other} paid calls under the listing's config cost ${price}`;
    return { claim: "price", result: other > 0 ? "differs" : "matches", detail };
  }
}
