import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { folderWith } from "./folder.js";

const good = {
  "core/hash.ts": 'import { createHash } from "node:crypto";',
  "core/signer.ts": 'import sodium from "sodium-native";',
  "receipts/index.ts": 'export * from "../core/hash.js";',
  "ledger/rules.ts": 'import "../core/signer.js";',
  "kernel/kernel.ts": 'import "../ledger/rules.js";',
  "models/deep/quote.ts": 'import "../../kernel/kernel.js";\n// import "../../cli/main.js";',
  "market/prices.ts": 'import "../receipts/index.js";',
  "index.ts": 'export * from "./kernel/kernel.js";',
  "server/app.ts": 'import "../market/prices.js";',
  "cli/main.ts": 'await import("../server/app.js");\nrequire("../../package.json");',
};

function check(changes = {}) {
  const args = ["scripts/check-imports.mjs", folderWith({ ...good, ...changes })];
  return spawnSync(process.execPath, args, { encoding: "utf8" });
}

test("a tree that keeps the rules passes", () => {
  expect(check()).toMatchObject({ status: 0, stderr: "" });
});

test.each([
  'import { kernel } from "../kernel/kernel.js";',
  'import type { Kernel } from "../kernel/kernel.js";',
  'export { kernel } from "../kernel/kernel.js";',
  'export * as kernel from "../kernel/kernel.js";',
  'const load = () => import("../kernel/kernel.js");',
  'type Kernel = typeof import("../kernel/kernel.js");',
  'import kernel = require("../kernel/kernel.js");',
  'createRequire(import.meta.url)("../kernel/kernel.js");',
])("an import from a lower row is caught, with its line: %s", (statement) => {
  expect(check({ "ledger/rules.ts": `// Größe\n${statement}` })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("ledger/rules.ts:2: ledger may not import kernel/kernel.ts"),
  });
});

test.each([
  ["tools/mcp.ts", "../models/deep/quote.js", "tools may not import models/deep/quote.ts"],
  ["server/app.ts", "../cli/main.js", "server may not import cli/main.ts"],
  ["index.ts", "./server/app.js", "index.ts may not import server/app.ts"],
  ["project/open.ts", "../index.js", "project may not import index.ts"],
  ["kernel/kernel.ts", "chio-spend", "import by a relative path"],
  ["cli/main.ts", "../../test/helper.js", "cli may not import ../test/helper.ts"],
  ["utils/misc.ts", "../core/hash.js", "utils has no row"],
  ["market/prices.ts", "../ledger/rules.js", "market may not reach ledger/rules.ts"],
  ["market/prices.ts", "../models/deep/quote.js", "kernel/kernel.ts (market/prices.ts > models/deep/quote.ts)"],
  ["core/hash.ts", "./signer.js", "sodium-native (receipts/index.ts > core/hash.ts > core/signer.ts)"],
  ["receipts/index.ts", "node:https", "the verifier may not use node:https"],
])("%s may not import %s", (file, specifier, message) => {
  expect(check({ [file]: `import "${specifier}";` })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
});

test("a computed import is refused, since it could lead anywhere", () => {
  expect(check({ "cli/main.ts": "await import(name);" }).stderr).toContain("a computed import cannot be checked");
});
