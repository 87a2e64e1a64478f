// Loaded into a gateway with --import. It hides the optional peers, and says on standard error which rails are loaded.
import { writeSync } from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export function resolve(specifier, context, next) {
  const isPeer = /^(viem|@x402)(\/|$)/.test(specifier);
  if (isPeer || specifier.endsWith("/payments-runtime.js")) writeSync(2, `loading ${specifier}\n`);
  return next(isPeer ? "a-package-that-is-not-installed" : specifier, context);
}
