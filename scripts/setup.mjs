// Brings a checkout to where it can run: dependencies as locked, a native addon that loads, a fresh build.
// It runs before anything is installed, so it may use only Node's own modules.

import { execSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

if (!matchesLockFile()) {
  console.error("Installing dependencies. Where SQLite has to be compiled, this takes a minute or two.");
  npm("install --no-save --include=dev");
}
if (!sqliteLoads()) {
  console.error("Rebuilding SQLite for this version of Node.");
  npm("rebuild better-sqlite3");
  if (!sqliteLoads()) fail("better-sqlite3 does not load. Its install script must run: is npm's ignore-scripts set?");
}
npm("run --silent build");

/** npm writes its record of node_modules last, so an interrupted install does not pass for a whole one. */
function matchesLockFile() {
  const record = "node_modules/.package-lock.json";
  if (!existsSync(record)) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn("package-lock.json")).every(([path, locked]) => {
    if (path === "") return true;
    // Optional packages are the binaries of each platform, and only this platform's are installed.
    return path in installed ? installed[path].version === locked.version : locked.optional === true;
  });
}

function packagesIn(lockFile) {
  return JSON.parse(readFileSync(lockFile, "utf8")).packages;
}

/** The addon is tied to the major version of Node that built it. A mismatch can crash, hence the child process. */
function sqliteLoads() {
  return spawnSync(process.execPath, ["-e", "require('better-sqlite3')(':memory:')"]).status === 0;
}

function npm(command) {
  try {
    // Standard output is left to the command that the user asked for.
    execSync(`npm ${command}`, { stdio: ["ignore", process.stderr, process.stderr] });
  } catch {
    fail(`Set-up stopped because "npm ${command}" failed.`);
  }
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
