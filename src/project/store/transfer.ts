import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { messageOf, UsageError } from "../../core/errors.js";
import { Refusal } from "../../core/refusal.js";
import { isPostgresUrl } from "../../ledger/postgres/address.js";
import { type Environment, expand } from "../config/environment.js";
import { ConfigFile } from "../config/file.js";
import { recallSummary } from "../config/summary.js";
import { DEFAULT_STORE } from "../paths.js";
import { locate } from "./finder.js";
import { mayHoldLedger, parseStore, resolveStore, shownStore, wayToLedger } from "./location.js";

export interface Move {
  source: string;
  target: string;
  /** Absent if an earlier run had already copied them. */
  receipts: number | undefined;
  /** Whether the config names the target yet. */
  isConfigured: boolean;
}

/** Works before or after the config's `store` is edited. The source is then the file that was last used. */
export async function copyStore(
  directory: string,
  environment: Environment,
  { from, to }: { from?: string; to?: string },
): Promise<Move> {
  const { config } = await new ConfigFile(directory, environment).load();
  const configured = resolveStore(directory, config.store ?? DEFAULT_STORE);
  const url = to === undefined ? configured : readTarget(to, environment);
  if (!isPostgresUrl(url))
    throw new UsageError("Name the PostgreSQL database: chio store copy postgres://USER@HOST/DATABASE");
  const target = shownStore(url);
  const last = recallSummary(directory)?.store;
  // A SQLite file that is still there would be out of date.
  if (from === undefined && last && isPostgresUrl(last) && last !== target)
    throw new UsageError(`Only a SQLite file can be copied. ${wayToLedger(last, target)}.`);
  const lastFile = [configured, last].find((store) => store && !isPostgresUrl(store));
  if (from !== undefined && isPostgresUrl(from))
    throw new UsageError("--from takes a SQLite file. chio backup makes one.");
  const source = requireLedger(from === undefined ? resolve(directory, lastFile ?? DEFAULT_STORE) : resolve(from));

  const { moveToPostgres } = await import("../../ledger/copy/copy.js");
  const counts = await moveToPostgres(source, url).catch(failure(`Cannot copy the ledger ${source} to ${target}`));
  return { source, target, receipts: counts?.receipts, isConfigured: shownStore(configured) === target };
}

/** Gives the number of receipts in the backup. */
export async function backUpStore(directory: string, environment: Environment, path: string): Promise<number> {
  if (existsSync(path)) throw new UsageError(`${path} already exists, and was left as it is. Name a new file.`);
  if (!statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`There is no folder ${dirname(path)}.`);
  }
  // A typo in the config must not stop the nightly backup.
  const { location } = await locate(new ConfigFile(directory, environment), recallSummary(directory), true);
  requireLedger(location);
  const { backUp } = await import("../../ledger/copy/backup.js");
  return backUp(location, path).catch(failure(`Cannot back up the ledger ${shownStore(location)}`));
}

function readTarget(typed: string, environment: Environment): string {
  try {
    return parseStore(expand(typed, environment));
  } catch (error) {
    throw new UsageError(`The database ${messageOf(error)}.`);
  }
}

function requireLedger(location: string): string {
  if (!mayHoldLedger(".", location)) throw new UsageError(`There is no ledger at ${location}.`);
  return location;
}

function failure(what: string) {
  return (error: unknown): never => {
    throw new Refusal("store_unavailable", `${what}: ${messageOf(error)}.`);
  };
}
