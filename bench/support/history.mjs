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

export const CALLS = Number(process.env.CHIO_BENCH_RECEIPTS ?? 1_000_000);
export const AGENT_COUNT = Number(process.env.CHIO_BENCH_AGENTS ?? 10_000);
export const SMALL = { calls: 1000, agents: 10 };
export const HISTORY_DAYS = 90;
export const MODELS = ["gpt-5", "gpt-5-mini", "gpt-4.1", "gpt-4o", "o4-mini"];
/** The most live children that an agent may have by default. */
const CHILDREN_EACH = 1000;

/** The config declares `count` agents, in teams of about its square root. As many again are delegated. */
export function castOf(count) {
  const numbered = (length, nameOf) => Array.from({ length }, (_, index) => nameOf(index));
  const teams = numbered(Math.round(Math.sqrt(count)), (index) => `team${index}`);
  const members = numbered(count - teams.length, (index) => `${teams[index % teams.length]}-${index}`);
  const children = numbered(count, (index) => `${members[Math.floor(index / CHILDREN_EACH)]}/task-${index}`);
  return { teams, members, children };
}

const BUILDER = new URL("history-builder.mjs", import.meta.url);
/** A change to any of these makes a cached history unlike a fresh one. */
const SHAPED_BY = [
  BUILDER,
  import.meta.url,
  "../../dist/evidence/reports/rollups.js",
  "../../dist/ledger/schema.js",
  "../../dist/ledger/rules/log.js",
  "../../dist/ledger/receipt-blocks.js",
];
/** The console's pages look at the last day and the last month, which an older history would leave empty. */
const CACHE_MS = 12 * 3_600_000;
const BYTES_PER_RECEIPT = 5000;

/** The time zone is not UTC, so that an invoice's days are not a report's. */
export function historyConfig(agentCount, providerUrl) {
  const { teams, members } = castOf(agentCount);
  const budget = "budget: USD 1000000, per: month";
  const agents = [
    ...teams.map((team) => `${team}: { ${budget} }`),
    ...members.map((name) => `${name}: { parent: ${name.split("-")[0]}, ${budget} }`),
  ];
  return `timezone: Europe/Berlin
providers:
  openai: { api: openai, url: "${providerUrl}/v1", key: made-up-key }
agents:
  ${agents.join("\n  ")}
`;
}

/** A project with this many calls behind it, each with a real receipt. It is cached, so it must only be read. */
function cachedHistory(count, agentCount) {
  if (process.env.CHIO_BENCH_HISTORY && count === CALLS) return process.env.CHIO_BENCH_HISTORY;
  const hash = SHAPED_BY.reduce(
    (it, file) => it.update(readFileSync(new URL(file, import.meta.url))),
    createHash("sha256"),
  );
  const prefix = `history-${count}x${agentCount}-`;
  const folder = join(WORKSPACE, prefix + hash.digest("hex").slice(0, 12));
  if (existsSync(folder) && Date.now() - statSync(join(folder, "chio.yaml")).mtimeMs < CACHE_MS) return folder;

  mkdirSync(WORKSPACE, { recursive: true });
  for (const stale of readdirSync(WORKSPACE).filter((name) => name.startsWith(prefix)))
    rmSync(join(WORKSPACE, stale), { recursive: true });
  requireRoomFor(count);
  const draft = scratchFolder("draft");
  writeFileSync(join(draft, "chio.yaml"), historyConfig(agentCount, "http://127.0.0.1:9"));
  build(draft, count, agentCount);
  renameSync(draft, folder);
  return folder;
}

/** A copy that calls may add to, which lasts until the benchmark exits. */
export function copyOfHistory(count = CALLS, agentCount = AGENT_COUNT) {
  const [source, copy] = [cachedHistory(count, agentCount), scratchFolder("copy")];
  requireRoomFor(count);
  cpSync(source, copy, { recursive: true, mode: constants.COPYFILE_FICLONE });
  build(copy, 0, 0);
  // Otherwise the first commits would wait for the copy to reach the disk.
  execFileSync("sync", [join(copy, ".chio/ledger.db")]);
  return copy;
}

/** With no calls to add, it only brings a ledger's schema, rollups and tree up to date. */
function build(folder, count, agentCount) {
  const args = [fileURLToPath(BUILDER), folder, String(count), String(agentCount)];
  execFileSync(process.execPath, args, { env: CLEAN_ENV, stdio: "inherit" });
}

function requireRoomFor(count) {
  const { bavail, bsize } = statfsSync(WORKSPACE);
  const needed = 2 * count * BYTES_PER_RECEIPT;
  if (bavail * bsize < needed) throw new Error(`it needs ${Math.ceil(needed / 1e9)} GB free in ${WORKSPACE}.`);
}
