import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../../core/errors.js";
import { isPostgresUrl, parseAddress } from "../../ledger/postgres/address.js";
import { canExpand, expand } from "../config/environment.js";
import type { ConfigFile } from "../config/file.js";
import type { ConfigSummary } from "../config/summary.js";
import { DEFAULT_STORE, SUMMARY_FILE } from "../paths.js";

/** Checks the config's `store`. No message quotes it, since it may hold a password. */
export function parseStore(text: string): string {
  if (isPostgresUrl(text)) {
    parseAddress(text);
    return text.trim();
  }
  // A URL with a slip in its scheme, or libpq's other notation, must not become a file that is named after a password.
  if (text.trim() !== "" && !/^\s*(~|[a-z][a-z\d+.-]+:)|:[^\\].*@|\b(password|host|dbname)\s*=/i.test(text))
    return text;
  throw new UsageError(`must be a plain path, like ${DEFAULT_STORE}, or a URL like postgres://USER@HOST/DATABASE`);
}

/** The form of a store that may be shown or kept. */
export function shownStore(store: string): string {
  return isPostgresUrl(store) ? parseAddress(store).shown : store;
}

export function resolveStore(directory: string, store: string): string {
  return isPostgresUrl(store) ? store : resolve(directory, store);
}

/** Only a connection could tell whether a database does. */
export function mayHoldLedger(directory: string, store: string): boolean {
  return isPostgresUrl(store) || existsSync(resolve(directory, store));
}

/** What opens the store of a file's own summary. */
export async function locationOf(file: ConfigFile, { store, isStorePlain }: ConfigSummary): Promise<string> {
  if (!isPostgresUrl(store)) return resolve(file.directory, store);
  return (isStorePlain && lastLocation(file, store)) || ((await file.load()).config.store ?? store);
}

/** The same while the file has a mistake, if the store last used is still there and its credentials can be found. */
export function lastLocation({ directory, bytes, environment }: ConfigFile, shown: string): string | undefined {
  if (!isPostgresUrl(shown)) return mayHoldLedger(directory, shown) ? resolve(directory, shown) : undefined;
  const [, , written = ""] = /^\s*"?store"?\s*:\s*(["']?)(\S+?)\1,?(?:\s|$)/m.exec(bytes.toString()) ?? [];
  const url = canExpand(written, environment) ? expand(written, environment) : "";
  return isPostgresUrl(url) && shownStore(url) === shown ? url : undefined;
}

/** Called when `store` holds no ledger. No edit of the config, and no lost file or database, may reset every budget. */
export async function refuseToStartAfresh(file: ConfigFile, last: string | undefined, store: string): Promise<void> {
  if (last === undefined) return;
  const advice = wayToLedger(resolveStore(file.directory, last), resolveStore(file.directory, store));
  const message = `would start a new ledger, with every budget unspent. ${advice}. To start afresh, delete ${SUMMARY_FILE}`;
  throw (await file.load()).source.errorFor([{ path: ["store"], message }]);
}

/** How to bring the ledger that was last used to where `store` leads now. */
export function wayToLedger(last: string, store: string): string {
  const restore = isPostgresUrl(store) ? "run chio store copy --from FILE" : `put FILE at ${store}`;
  if (last === store || !mayHoldLedger(".", last)) {
    return `The one at ${last} is gone. Name its new place or, with a FILE from chio backup, ${restore}`;
  }
  if (!isPostgresUrl(last)) {
    return `Stop the gateways and ${isPostgresUrl(store) ? "run chio store copy" : `move ${last} to ${store}`}`;
  }
  return (
    `The ledger is at ${last}, so name that again. To move it, then stop the gateways, ` +
    `run chio backup FILE, name the new store, and ${restore}`
  );
}
