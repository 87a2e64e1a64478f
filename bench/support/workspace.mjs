import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** Not the temporary folder, which is often in memory and would make durable commits free. */
export const WORKSPACE = process.env.CHIO_BENCH_DIR ?? join(homedir(), ".cache", "chio-bench");

/** A new folder that lasts until the benchmark exits. */
export function scratchFolder(name) {
  mkdirSync(WORKSPACE, { recursive: true });
  const folder = mkdtempSync(join(WORKSPACE, `${name}-`));
  folders.push(folder);
  return folder;
}

const folders = [];
process.on("exit", () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});
