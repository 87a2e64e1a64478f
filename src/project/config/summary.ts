import { createHash, randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasOffsetTable, type OffsetTable, offsetTable, useOffsetTable } from "../../ledger/time-zone.js";
import { DEFAULT_STORE, SUMMARY_FILE } from "../paths.js";
import { lastLocation, shownStore } from "../store/location.js";
import { VERSION } from "../version.js";
import type { ConfigFile } from "./file.js";
import { areUnchanged, type GuardSources } from "./guard-sources.js";
import type { ListenAddress } from "./listen.js";

/** All that most commands need of a valid config. The last one is kept in `.chio/`, so it must hold no secret. */
export interface ConfigSummary {
  /** As typed, so that a copy of the project's folder uses its own ledger. A URL lacks its credentials. */
  store: string;
  /** Whether a database's whole URL can be picked out of the file without parsing it. */
  isStorePlain?: boolean;
  listen?: ListenAddress;
  policyHash: string;
  /** The names of the variables that loading read. Those of secrets are not among them. */
  variables: string[];
  guardSources?: GuardSources;
  offsets: OffsetTable;
  /** Covers everything else that loading depends on. */
  fingerprint: string;
}

/** Parses the file only if it, or a variable that it depends on, has changed since `last`. */
export async function summarize(file: ConfigFile, last?: ConfigSummary): Promise<ConfigSummary> {
  if (last?.offsets) useOffsetTable(last.offsets);
  if (
    last?.offsets &&
    hasOffsetTable(last.offsets.zone) &&
    last.fingerprint === fingerprintOf(file, last.variables) &&
    areUnchanged(file.directory, last.guardSources)
  ) {
    return last;
  }
  const { config, policy, policyHash, variables } = await file.load();
  const store = shownStore(config.store ?? DEFAULT_STORE);
  return {
    store,
    isStorePlain: config.store !== undefined && lastLocation(file, store) === config.store,
    listen: config.listen,
    policyHash,
    variables,
    guardSources: policy.guards?.sources,
    offsets: offsetTable(config.timezone),
    fingerprint: fingerprintOf(file, variables),
  };
}

function fingerprintOf({ bytes, environment }: ConfigFile, variables: string[]): string {
  const context = JSON.stringify([VERSION, variables.map((name) => environment[name])]);
  return createHash("sha256").update(context).update(bytes).digest("hex");
}

export function recallSummary(directory: string): ConfigSummary | undefined {
  try {
    const summary: ConfigSummary = JSON.parse(readFileSync(join(directory, SUMMARY_FILE), "utf8"));
    return typeof summary.store === "string" && Array.isArray(summary.variables) ? summary : undefined;
  } catch {
    // The config is parsed instead, and the summary written again.
    return undefined;
  }
}

export function rememberSummary(directory: string, summary: ConfigSummary): void {
  const path = join(directory, SUMMARY_FILE);
  const draft = `${path}.${randomUUID()}`;
  try {
    writeFileSync(draft, JSON.stringify(summary), { mode: 0o600 });
    renameSync(draft, path);
  } catch {
    // A full disk must not stop a command that only reads. The next one parses the config again.
    if (existsSync(draft)) rmSync(draft);
  }
}
