import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** A folder that is removed when the test ends. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "chio-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Gives the folder. */
export function writeFiles(folder, files, options = {}) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, options);
  }
  return folder;
}

/** Writes `chio.yaml` from text, or from an object, since JSON is YAML too. Gives the folder. */
export function writeConfig(config, folder = temporaryFolder()) {
  writeFileSync(join(folder, "chio.yaml"), typeof config === "string" ? config : JSON.stringify(config, null, 2));
  return folder;
}
