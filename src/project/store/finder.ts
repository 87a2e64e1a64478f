import { UsageError } from "../../core/errors.js";
import type { ConfigFile } from "../config/file.js";
import { type ConfigSummary, summarize } from "../config/summary.js";
import { lastLocation, locationOf, mayHoldLedger, refuseToStartAfresh } from "./location.js";
import { type OpenLedger, openLedger, type Role } from "./open-ledger.js";

export interface Located {
  summary: ConfigSummary;
  /** A path, or a URL that may hold a password. */
  location: string;
  mistake?: UsageError;
}

/** Finds the ledger. While the file has a mistake, an operator goes on with the one that was last used. */
export async function locate(file: ConfigFile, last: ConfigSummary | undefined, isOperator: boolean): Promise<Located> {
  try {
    const summary = await summarize(file, last);
    if (!mayHoldLedger(file.directory, summary.store)) await refuseToStartAfresh(file, last?.store, summary.store);
    return { summary, location: await locationOf(file, summary) };
  } catch (error) {
    return lastUsed(file, isOperator ? last : undefined, error);
  }
}

/** Finds the ledger and opens it. A database shows only once it is open that it would be a new ledger, which is a mistake too. */
export async function openLocated(
  file: ConfigFile,
  last: ConfigSummary | undefined,
  role: Role,
): Promise<Located & { opened: OpenLedger }> {
  const isOperator = role === "operator" || role === "command";
  const open = async (located: Located) => {
    const opened = await openLedger(file.directory, located.location, role).catch((error) => {
      // The last ledger may since have moved, and then the file is what needs attention.
      throw located.mistake ?? error;
    });
    return { ...located, opened };
  };
  const found = await open(await locate(file, last, isOperator));
  try {
    if (!found.opened.head) await refuseToStartAfresh(file, last?.store, found.summary.store);
    return found;
  } catch (error) {
    await found.opened.ledger.close();
    const fallback = await open(lastUsed(file, isOperator ? last : undefined, error));
    if (fallback.opened.head) return fallback;
    await fallback.opened.ledger.close();
    throw error;
  }
}

function lastUsed(file: ConfigFile, last: ConfigSummary | undefined, mistake: unknown): Located {
  if (!last || !(mistake instanceof UsageError)) throw mistake;
  const location = lastLocation(file, last.store);
  if (!location) throw mistake;
  return { summary: last, location, mistake };
}
