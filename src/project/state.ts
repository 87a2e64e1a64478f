import { randomBytes } from "node:crypto";
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, UsageError } from "../core/errors.js";
import { KEY_FILE, STATE_FOLDER } from "./paths.js";

/** Makes `.chio/`, private to its owner and invisible to git. */
export function ensureStateFolder(directory: string): void {
  mkdirSync(join(directory, STATE_FOLDER), { recursive: true, mode: 0o700 });
  const ignoreFile = join(directory, STATE_FOLDER, ".gitignore");
  if (!existsSync(ignoreFile)) writeFileSync(ignoreFile, "*\n");
}

/** The kernel's signing key in hex. Only a new ledger gets a new key: an old one's receipts depend on its own. */
export function loadKernelSeed(directory: string, isNewLedger: boolean): string {
  const path = join(directory, KEY_FILE);
  if (!existsSync(path)) {
    if (!isNewLedger) {
      throw new UsageError(
        `The ledger's signing key is missing. Restore ${path} from a backup, or copy it from another gateway.`,
      );
    }
    createOnce(path, `${randomBytes(32).toString("hex")}\n`);
  }
  const seed = readFileSync(path, "utf8").trim();
  if (!/^[0-9a-f]{64}$/i.test(seed)) throw new UsageError(`${path} is damaged. Restore it from a backup.`);
  return seed;
}

/** Of several processes that race here, one wins and none sees half a file. It is durable before anything is signed. */
function createOnce(path: string, content: string): void {
  const draft = `${path}.${randomBytes(8).toString("hex")}`;
  try {
    writeFileSync(draft, content, { mode: 0o600, flush: true });
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  if (process.platform === "win32") return;
  const folder = openSync(dirname(path), "r");
  fsyncSync(folder);
  closeSync(folder);
}
