import type { Forecast } from "../evidence/reports/forecast.js";
import type { SpendQuery, SpendReport } from "../evidence/reports/spend.js";
import type { Ledger } from "../ledger/ledger.js";
import { readPolicy } from "./stored-policy.js";

/** Where the money went. Days and hours are those of the config's time zone. */
export class Reports {
  readonly #ledger: Ledger;

  /** @internal */
  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  async spend(query: SpendQuery = {}): Promise<SpendReport> {
    const { spendReport } = await import("../evidence/reports/spend.js");
    return spendReport(this.#ledger, (await readPolicy(this.#ledger)).policy.timezone, query);
  }

  /** When each budget of the config will run out, at its recent pace. */
  async forecasts(): Promise<Forecast[]> {
    return (await import("../evidence/reports/forecast.js")).forecasts(this.#ledger);
  }
}
