import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  constants,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { CLEAN_ENV } from "./processes.mjs";
import { scratchFolder, WORKSPACE } from "./workspace.mjs";

export const HISTORY_DAYS = 90;
export const MODELS = ["gpt-5", "gpt-5-mini", "gpt-4.1", "gpt-4o", "o4-mini"];
const TEAMS = ["platform", "product", "research", "support"];
export const AGENTS = TEAMS.flatMap((team) => Array.from({ length: 10 }, (_, index) => `${team}-${index}`));

const BUILDER = new URL("history-builder.mjs", import.meta.url);
/** A change to any of these makes a cached history unlike a fresh one. */
const SHAPED_BY = [
  BUILDER,
  import.meta.url,
  "../../dist/evidence/reports/rollups.js",
  "../../dist/ledger/schema.js",
  "../../dist/ledger/rules/log.js",
];
/** The console's pages look at the last day and the last month, which an older history would leave empty. */
const CACHE_MS = 12 * 3_600_000;
const BYTES_PER_RECEIPT = 5000;

/** The time zone is not UTC, so that an invoice's days are not the rollups' own. */
export function historyConfig(providerUrl) {
  const budget = "budget: USD 1000000, per: month";
  const agents = [
    ...TEAMS.map((team) => `${team}: { ${budget} }`),
    ...AGENTS.map((name) => `${name}: { parent: ${name.split("-")[0]}, ${budget} }`),
  ];
  return `timezone: Europe/Berlin
providers:
  openai: { api: openai, url: "${providerUrl}/v1", key: made-up-key }
agents:
  ${agents.join("\n  ")}
`;
}

/** A project with this many calls behind it, each with a real receipt. It is cached, so it must only be read. */
export function cachedHistory(count) {
  const hash = SHAPED_BY.reduce(
    (it, file) => it.update(readFileSync(new URL(file, import.meta.url))),
    createHash("sha256"),
  );
  const prefix = `history-${count}-`;
  const folder = join(WORKSPACE, prefix + hash.digest("hex").slice(0, 12));
  if (existsSync(folder) && Date.now() - statSync(join(folder, "chio.yaml")).mtimeMs < CACHE_MS) return folder;

  mkdirSync(WORKSPACE, { recursive: true });
  for (const stale of readdirSync(WORKSPACE).filter((name) => name.startsWith(prefix)))
    rmSync(join(WORKSPACE, stale), { recursive: true });
  requireRoomFor(count);
  const draft = scratchFolder("draft");
  writeFileSync(join(draft, "chio.yaml"), historyConfig("http://127.0.0.1:9"));
  execFileSync(process.execPath, [fileURLToPath(BUILDER), draft, String(count)], { env: CLEAN_ENV, stdio: "inherit" });
  renameSync(draft, folder);
  return folder;
}

/** A copy that calls may add to, which lasts until the benchmark exits. */
export function copyOfHistory(count) {
  const [source, copy] = [cachedHistory(count), scratchFolder("copy")];
  requireRoomFor(count);
  cpSync(source, copy, { recursive: true, mode: constants.COPYFILE_FICLONE });
  // Otherwise the first commits would wait for the copy to reach the disk.
  execFileSync("sync", [join(copy, ".chio/ledger.db")]);
  return copy;
}

function requireRoomFor(count) {
  const { bavail, bsize } = statfsSync(WORKSPACE);
  const needed = 2 * count * BYTES_PER_RECEIPT;
  if (bavail * bsize < needed) throw new Error(`it needs ${Math.ceil(needed / 1e9)} GB free in ${WORKSPACE}.`);
}
