import { lstatSync, mkdirSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../core/errors.js";

const CLAIM = /^\.chio-run-(\d+)$/;

/**
 * Keeps a program from creating a file, by putting a folder there for the sandbox to mount over. Git ignores empty
 * folders. Each run keeps a claim inside, so the folder stays until the last of them has ended. Gives the way to let go.
 */
export function reserve(path: string): () => void {
  const existing = lstatSync(path, { throwIfNoEntry: false });
  if (existing && !(existing.isDirectory() && readdirSync(path).every((name) => CLAIM.test(name)))) return () => {};
  try {
    mkdirSync(join(path, `.chio-run-${process.pid}`), { recursive: true });
  } catch (error) {
    if (codeOf(error) === "EROFS") return () => {};
    // The program cannot write where we cannot, unless the folder is its own to unlock.
    if (codeOf(error) === "EACCES" && lstatSync(join(path, "..")).uid !== process.getuid?.()) return () => {};
    throw error;
  }
  return () => release(path);
}

function release(path: string): void {
  for (const claim of claimsIn(path)) {
    const pid = Number(CLAIM.exec(claim)?.[1]);
    if (pid === process.pid || !isRunning(pid)) rmSync(join(path, claim), { recursive: true, force: true });
  }
  try {
    rmdirSync(path);
  } catch {
    // Another run still has its claim there.
  }
}

function claimsIn(path: string): string[] {
  const isFolder = lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? readdirSync(path).filter((name) => CLAIM.test(name)) : [];
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
