import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin } from "../../core/file-paths.js";
import { findInstalled, type Mount, type Place } from "./visible-paths.js";

/** Fills the empty home folder that a confined program gets with the few settings that it would miss. */
export function furnishHome(home: string, gatewayUrl: string, writable: Place[], mounts: Mount[]): void {
  const files = {
    ".codex/config.toml": codexConfig(gatewayUrl),
    ".config/git/ignore": hiddenFiles(String(writable[0]?.real), mounts),
  };
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), content);
  }
  copyGitIdentity(join(home, ".gitconfig"), writable);
}

/** Codex takes its base URL from no variable. */
function codexConfig(gatewayUrl: string): string {
  return `model_provider = "chio"

[model_providers.chio]
name = "chio"
base_url = "${gatewayUrl}/v1"
env_key = "CHIO_KEY"
wire_api = "responses"
`;
}

/** `git add -A` would fail on a file that it cannot read. */
function hiddenFiles(folder: string, mounts: Mount[]): string {
  const hidden = mounts.filter(({ from, at }) => from === "/dev/null" && isWithin(folder, at));
  return hidden.map(({ at }) => `**/${relative(folder, at).replace(/[\\*?[\s]/g, "\\$&")}\n`).join("");
}

/** Only these two, since the rest of a git config can hold tokens. */
function copyGitIdentity(file: string, writable: Place[]): void {
  const git = findInstalled("git", writable);
  if (!git) return;
  for (const key of ["user.name", "user.email"]) {
    const { status, stdout } = spawnSync(git, ["config", "--global", "--includes", key], { encoding: "utf8" });
    if (status === 0) spawnSync(git, ["config", "--file", file, key, stdout.trimEnd()]);
  }
}
