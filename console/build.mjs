// Bundles the console into dist/console/, from where the gateway serves it.

import { fileURLToPath } from "node:url";
import { build } from "esbuild";

await build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: [{ in: "main.tsx", out: "main" }, { in: "styles/main.css", out: "main" }, "index.html", "icon.svg"],
  outdir: "../dist/console",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  banner: { js: "/*! Includes Preact. Copyright (c) 2015-present Jason Miller. MIT License. */" },
  logLevel: "warning",
});
