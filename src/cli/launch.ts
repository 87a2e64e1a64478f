#!/usr/bin/env node
/**
 * The bundle's entry point. Compiling the other files would be a fifth of a command's time, so V8's bytecode for each
 * is kept here, where only those who could change the code itself can write. V8 refuses bytecode that another version
 * or other flags made, but not that of other code, so a cache's name has the code's hash.
 */

import { hash } from "node:crypto";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire, wrap } from "node:module";
import { dirname, join } from "node:path";
import { Script } from "node:vm";

const CATALOGUE = /genai-prices.dist.index\.cjs$/;

/** V8 compiles a function when it is first called, so each command adds its own once. A cache's first line names them. */
const command = /^[a-z]{1,16}$/.exec(process.argv[process.argv[2] === "--project" ? 4 : 2] ?? "")?.[0] ?? "help";
/** A gateway changes V8's flags once it listens. So it saves before that, and shares no cache with other commands. */
const isGateway = command === "serve";
const suffix = `${process.version}${isGateway ? ".serve" : ""}.bytecode`;
const unsaved: { cache: string; commands: string[]; script: Script }[] = [];
const loaders = require.extensions;

loaders[".cjs"] = (module, file) => {
  const isOwn = dirname(file) === __dirname;
  if (!isOwn && !CATALOGUE.test(file)) return loaders[".js"](module, file);
  const source = readFileSync(file);
  const cache = `${isOwn ? file : join(__dirname, `prices-${hash("sha256", source)}`)}.${suffix}`;
  const saved = attempt(() => readFileSync(cache));
  const lineEnd = saved?.indexOf("\n") ?? -1;
  const script = new Script(wrap(source.toString()), { filename: file, cachedData: saved?.subarray(lineEnd + 1) });
  const commands = saved && !script.cachedDataRejected ? saved.toString("latin1", 0, lineEnd).split(" ") : [];
  if (!commands.includes(command)) {
    unsaved.push({ cache, commands: [...commands, command], script });
    if (isGateway) setImmediate(attempt, save);
  }
  script.runInThisContext()(module.exports, createRequire(file), module, file, dirname(file));
};

// A word that is no command ends with 2.
process.on("exit", (status) => status === 2 || attempt(save));

function save(): void {
  for (const { cache, commands, script } of unsaved.splice(0)) {
    const draft = `${cache}.${process.pid}`;
    // In a read-only install this fails before any work is done.
    writeFileSync(draft, `${commands.join(" ")}\n`, { mode: 0o644 });
    // V8 does not notice damage, so the file appears only once it is whole and durable.
    writeFileSync(draft, script.createCachedData(), { flag: "a", flush: true });
    renameSync(draft, cache);
  }
}

/** Without its bytecode a command is only slower. */
function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

void import("./main.js");
