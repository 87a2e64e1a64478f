import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CLEAN_ENV, freePort, startServer } from "./processes.mjs";

const DEBIAN_HOME = "/usr/lib/postgresql";
const READY_POLL_MS = 50;
const READY_POLLS = 600;

/** A new cluster with PostgreSQL's default settings, so every commit is synced. */
export async function startPostgres() {
  // On disk like the workspace, but open to the account that a server started by root must run as.
  const folder = mkdtempSync(join(process.env.CHIO_BENCH_DIR ?? "/var/tmp", "chio-postgres-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  if (process.getuid() === 0) execFileSync("chown", ["postgres:", folder]);
  const options = { env: CLEAN_ENV, cwd: folder };
  execFileSync(...command("initdb", "-D", folder, "-U", "chio", "-A", "trust", "-E", "UTF8", "--no-locale"), options);

  const port = await freePort();
  const address = ["-h", "127.0.0.1", "-p", String(port)];
  const server = await startServer(...command("postgres", "-D", folder, "-k", "", ...address), port);
  for (let poll = 0; spawnSync(...command("pg_isready", ...address), options).status !== 0; poll++) {
    if (poll === READY_POLLS) throw new Error("PostgreSQL did not become ready.");
    await sleep(READY_POLL_MS);
  }
  return { url: `postgres://chio@127.0.0.1:${port}/postgres`, stop: server.stop };
}

function command(name, ...args) {
  if (!existsSync(DEBIAN_HOME))
    throw new Error("it needs PostgreSQL. On Debian or Ubuntu: sudo apt-get install postgresql");
  const program = join(DEBIAN_HOME, String(Math.max(...readdirSync(DEBIAN_HOME).map(Number))), "bin", name);
  if (process.getuid() !== 0) return [program, args];
  return ["setpriv", ["--reuid=postgres", "--regid=postgres", "--clear-groups", program, ...args]];
}
