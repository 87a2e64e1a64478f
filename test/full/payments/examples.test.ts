import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";

test.each(["x402", "acp"])("the %s example prints a settled purchase and then a refusal", async (name) => {
  const file = fileURLToPath(new URL(`../../../examples/${name}.mjs`, import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [file], { env: {}, timeout: 60_000 });
  expect(stdout).toMatch(/settlement settled \S+.*verdict +deny: budget/s);
});
