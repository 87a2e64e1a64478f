// Bundles the compiled modules in dist/ into what is published, since finding and reading hundreds of files takes far
// longer than most commands do. Only `dependencies` and peers stay outside. Nothing is minified, so traces stay readable.

import { chmodSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "rolldown";
import manifest from "../package.json" with { type: "json" };
import { licences } from "./licences.mjs";
import { trims } from "./trims.mjs";

const outside = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

function bundle(input, output) {
  return build({
    input,
    platform: "node",
    external: [new RegExp(`^(${outside.join("|")})(/|$)`), "pg-native"],
    plugins: [licences, trims],
    output: { cleanDir: true, comments: false, charset: "ascii", ...output },
  });
}

/** Puts modules in one file with all that they import, less what an earlier group took. */
function group(name, ...modules) {
  const ids = modules.map((module) => resolve("dist", module));
  return { name, test: (id) => ids.includes(id) };
}

// No thread loads both bundles, so each has one copy of every class and of all state.
await Promise.all([
  // CommonJS, because merely starting Node's loader of ES modules takes a good part of a command's time.
  bundle(
    { chio: "dist/cli/launch.js" },
    {
      dir: "dist/command",
      format: "cjs",
      strict: true,
      entryFileNames: "[name].cjs",
      chunkFileNames: "[name]-[hash].cjs",
      // Bytecode from a cache cannot call import().
      dynamicImportInCjs: false,
      codeSplitting: { groups: [group("main", "cli/main.js"), group("project", "project/project.js")] },
    },
  ),
  bundle(
    {
      index: "dist/index.js",
      partner: "dist/grants/partners/index.js",
      verify: "dist/receipts/index.js",
      work: "dist/work/index.js",
      "ledger-thread": "dist/project/store/ledger-thread.js",
      "examiner-thread": "dist/evidence/audit/examiner-thread.js",
      "last-week": "dist/cli/demo/last-week.js",
    },
    {
      dir: "dist/library",
      format: "esm",
      chunkFileNames: "[name]-[hash].js",
      codeSplitting: { groups: [group("receipts", "receipts/index.js"), group("project", "project/project.js")] },
    },
  ),
]);
chmodSync(manifest.bin.chio, 0o755);
