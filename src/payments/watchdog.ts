import { MAX_PAYMENT_CHECK_MS, PAYMENT_CHECK_MS, PAYMENT_CHECKS_AT_ONCE } from "../core/limits.js";
import { formatMoney } from "../core/money.js";
import { Refusal } from "../core/refusal.js";
import { recoverOrphans } from "../ledger/hold-status.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Operation, View } from "../ledger/operation.js";
import { type Hold, holds } from "../ledger/rows.js";
import { adjustCharge, release } from "../ledger/rules/adjustments.js";
import { nonceOf } from "../ledger/rules/drafts.js";
import { type Settlement, settlements } from "./rows.js";
import { termsOf } from "./rules.js";
import type { Settlements } from "./settlements.js";

/** Follows pending payments to a proven end. All that it knows is in the ledger, so any process can take over. */
export class Watchdog {
  readonly #ledger: Ledger;
  readonly #settlements: Settlements;
  #timer: NodeJS.Timeout | undefined;
  #round: Promise<void> | undefined;

  constructor(ledger: Ledger, book: Settlements) {
    this.#ledger = ledger;
    this.#settlements = book;
  }

  start(): void {
    this.#timer ??= setInterval(() => {
      this.#round ??= this.#checkDue()
        .catch(reportUnlessRefusal)
        .finally(() => {
          this.#round = undefined;
        });
    }, PAYMENT_CHECK_MS).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#round;
  }

  /** Asks about every pending payment now, due or not, and gives each as it then stands. */
  async checkAll(): Promise<Settlement[]> {
    await recoverOrphans(this.#ledger);
    await this.#freeUnauthorized();
    const pending = await this.#ledger.read(({ books }) =>
      books.select(settlements, "check_at_ms IS NOT NULL ORDER BY check_at_ms"),
    );
    const checked: Settlement[] = [];
    while (pending.length > 0) checked.push(...(await this.#follow(pending.splice(0, PAYMENT_CHECKS_AT_ONCE))));
    return checked;
  }

  async #checkDue(): Promise<void> {
    await this.#freeUnauthorized();
    // Reading first keeps an idle watchdog away from the write lock.
    if ((await this.#ledger.read(due)).length > 0) await this.#follow(await this.#ledger.commit(claimDue, null));
  }

  async #freeUnauthorized(): Promise<void> {
    if ((await this.#ledger.read(unauthorized)).length > 0) await this.#ledger.commit(freeUnauthorized, null);
  }

  #follow(pending: Settlement[]): Promise<Settlement[]> {
    const follow = async (settlement: Settlement) =>
      (await this.#settlements.follow(settlement).catch(reportUnlessRefusal))?.settlement ?? settlement;
    return Promise.all(pending.map(follow));
  }
}

/** After a refusal, such as a failing store's, the payment is still pending and is tried again. */
function reportUnlessRefusal(error: unknown): undefined {
  if (!(error instanceof Refusal)) console.error(error);
}

function due({ books, nowMs }: View): Settlement[] {
  return books.select(settlements, "check_at_ms <= ? ORDER BY check_at_ms LIMIT ?", nowMs, PAYMENT_CHECKS_AT_ONCE);
}

/** Puts off each due payment's next check, by more as it ages, so that other nodes leave it alone meanwhile. */
const claimDue: Operation<null, Settlement[]> = {
  name: "claimDue",
  decide(context) {
    const { books, nowMs } = context;
    return due(context).filter((settlement) => {
      const pauseMs = Math.min(MAX_PAYMENT_CHECK_MS, PAYMENT_CHECK_MS + Math.max(0, nowMs - settlement.openedMs) / 10);
      books.put(settlements, { ...settlement, checkAtMs: nowMs + Math.round(pauseMs) });
      return !books.get(holds, settlement.id)?.owner;
    });
  },
};

/** Holds whose process stopped before it recorded a payment. Nothing is sent without a record, and a freed hold gets none. */
function unauthorized({ books, nowMs }: View): Hold[] {
  const condition = `lease IS NULL AND doc LIKE '%"payment_terms"%'
    AND NOT EXISTS (SELECT 1 FROM settlements WHERE settlements.id = holds.id)`;
  const isAbandoned = (hold: Hold) => hold.state === "unknown" || nowMs >= nonceOf(hold).expires_at * 1000;
  return books.select(holds, condition).filter((hold) => isAbandoned(hold) && termsOf(hold));
}

const freeUnauthorized: Operation<null, null> = {
  name: "freeUnauthorized",
  decide(context) {
    for (const hold of unauthorized(context)) {
      release(context, hold, 0);
      const summary = `no payment was ever authorized against the hold of ${formatMoney(hold.exposure)}`;
      adjustCharge(context, { ...hold, cost: 0 }, 0, { type: "hold_settled", summary, released_units: hold.exposure });
    }
    return null;
  },
};
