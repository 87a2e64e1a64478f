import { cpSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { chio, serve } from "../support/cli.js";
import { temporaryFolder, writeConfig } from "../support/folders.js";
import { chat, configFor, ENV, openTestProject, simulatedProvider } from "../support/gateway.js";
import { modulesIn, TRACE_LOADS } from "../support/loaded.js";

const packagesAmong = (modules) =>
  [...new Set(modules.flatMap((path) => /^node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []))].sort();
const EVERYDAY = ["better-sqlite3", "bindings", "commander", "file-uri-to-path"];

async function appliedProject() {
  const folder = writeConfig(configFor((await simulatedProvider()).url));
  return { folder, key: await (await openTestProject(folder)).token("fixer") };
}

test("everyday commands load only the smallest packages, and nothing that makes calls", async () => {
  const { folder } = await appliedProject();
  for (const line of ["status", "receipt list", "report spend", "token fixer", "topup fixer --amount $1"]) {
    const { code, stderr } = await chio(folder, line.split(" "), { env: TRACE_LOADS });
    const modules = modulesIn(stderr);
    expect([line, code, packagesAmong(modules)]).toEqual([line, 0, EVERYDAY]);
    expect(modules.filter((path) => /^dist\/(server\/|project\/runtime|kernel\/kernel)/.test(path))).toEqual([]);
  }
});

test("outside UTC, everyday commands know the windows without setting up Intl", async () => {
  const folder = writeConfig({ timezone: "Asia/Kathmandu", agents: { idle: { budget: "USD 1", per: "day" } } });
  await chio(folder, ["apply"]);
  const env = { NODE_OPTIONS: "--import=data:text/javascript,delete(Intl.DateTimeFormat)" };
  writeConfig({ timezone: "Asia/Kathmandu", agents: { idle: { budget: "USD 2", per: "day" } } }, folder);
  expect((await chio(folder, ["apply"], { env })).code).toBe(0);
  const { stdout } = await chio(folder, ["status", "--json"], { env });
  expect(JSON.parse(stdout).agents).toMatchObject([{ limit: "2.00", resets_at: expect.stringMatching(/T18:15:00Z$/) }]);
});

test("offsets from another version of the zones' rules are worked out again", async () => {
  const folder = writeConfig({ timezone: "Asia/Kathmandu", agents: { idle: { budget: "USD 1", per: "day" } } });
  await chio(folder, ["apply"]);
  const path = join(folder, ".chio/config-summary.json");
  const summary = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(
    path,
    JSON.stringify({ ...summary, offsets: { ...summary.offsets, rules: "1985a", changes: [[0, 0]] } }),
  );
  expect(JSON.parse((await chio(folder, ["status", "--json"])).stdout).agents[0].resets_at).toMatch(/T18:15:00Z$/);
  expect(JSON.parse(readFileSync(path, "utf8")).offsets.rules).toBe(process.versions.tz);
});

test("applying a config that names no model does not load the price catalogue", async () => {
  const folder = writeConfig({ agents: { team: { budget: "USD 1", allow: ["/models/*"] } } });
  const { code, stderr } = await chio(folder, ["apply"], { env: TRACE_LOADS });
  expect([code, packagesAmong(modulesIn(stderr))]).toEqual([0, [...EVERYDAY, "yaml", "zod"]]);
});

test("the help needs no ledger", async () => {
  const { stderr } = await chio(temporaryFolder(), ["--help"], { env: TRACE_LOADS });
  expect(packagesAmong(modulesIn(stderr))).toEqual(["commander"]);
});

test("a gateway whose config is applied answers a model call without Fastify, the config's parser or fetch", async () => {
  const { folder, key } = await appliedProject();
  const gateway = await serve(folder, { env: { ...ENV, ...TRACE_LOADS } });
  expect((await chat({ ...gateway, key })).status).toBe(200);
  gateway.child.kill();
  const modules = modulesIn((await gateway.exited).stderr);
  expect(packagesAmong(modules)).toEqual([...EVERYDAY, "@pydantic/genai-prices", "undici"].sort());
  expect(modules).not.toContain("node_modules/undici/index.js");
});

function freshInstall() {
  const root = temporaryFolder();
  const command = join(root, "dist/command");
  cpSync("dist/command", command, { recursive: true, filter: (path) => !path.includes(".bytecode") });
  symlinkSync(resolve("package.json"), join(root, "package.json"));
  return { root, command, cli: join(command, "chio.cjs") };
}

test("a new price catalogue is never served from the old one's bytecode", async () => {
  const { root, command, cli } = freshInstall();
  const catalogue = "node_modules/@pydantic/genai-prices";
  cpSync(catalogue, join(root, catalogue), { recursive: true });
  symlinkSync(resolve("node_modules/better-sqlite3"), join(root, "node_modules/better-sqlite3"));
  const { folder } = await appliedProject();
  const windowOf = async () =>
    JSON.parse((await chio(folder, ["price", "gpt-4o", "--json"], { cli })).stdout).context_window.tokens;
  expect(await windowOf()).toBe(128_000);
  expect(readdirSync(command).filter((name) => /^prices-.*bytecode$/.test(name))).toHaveLength(1);

  // V8 itself compares only the lengths of the two sources.
  const file = join(root, catalogue, "dist/index.cjs");
  writeFileSync(file, readFileSync(file, "utf8").replaceAll("context_window:128e3", "context_window:127e3"));
  expect(await windowOf()).toBe(127_000);
});

test("a gateway and a command, taking turns, leave each other's bytecode in use", async () => {
  const { root, command, cli } = freshInstall();
  for (const path of ["node_modules", "dist/library", "dist/console"]) symlinkSync(resolve(path), join(root, path));
  const { folder } = await appliedProject();
  // V8 can hash its flags halfway through a change while the ledger's thread starts, and then refuses good bytecode.
  // So the change waits for that start here.
  const pause = join(root, "pause.cjs");
  writeFileSync(
    pause,
    `const v8 = require("node:v8"), { setFlagsFromString } = v8;
    v8.setFlagsFromString = (flag) => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
      (v8.setFlagsFromString = setFlagsFromString)(flag);
    };`,
  );
  const round = async () => {
    const gateway = await serve(folder, { env: { ...ENV, NODE_OPTIONS: `--require "${pause}"` }, cli });
    expect((await fetch(`${gateway.url}/admin/v1/overview`)).status).toBe(401);
    gateway.child.kill();
    await gateway.exited;
    await chio(folder, ["status"], { cli });
    const caches = readdirSync(command).filter((name) => /^(main|project|app)-.*bytecode$/.test(name));
    return caches.map((name) => `${name} ${statSync(join(command, name)).mtimeMs}`);
  };
  const first = await round();
  expect(first).toHaveLength(5);
  expect(await round()).toEqual(first);
});

test("bytecode is kept for the next run, added to by each command, and replaced if V8 refuses it", async () => {
  const { root, command, cli } = freshInstall();
  const run = () => chio(root, ["--version"], { cli });
  const first = await run();
  expect(first).toMatchObject({ code: 0, stderr: "" });

  const cache = join(
    command,
    readdirSync(command).find((name) => /^main-.*\.bytecode$/.test(name)),
  );
  const { ino } = statSync(cache);
  expect([await run(), statSync(cache).ino]).toEqual([first, ino]);
  await chio(root, ["init"], { cli });
  await chio(root, ["misspelt"], { cli });
  expect(readFileSync(cache, "latin1").split("\n", 1)).toEqual(["help init"]);
  writeFileSync(cache, "help\nmade by another V8");
  expect(await run()).toEqual(first);
  expect(readFileSync(cache).length).toBeGreaterThan(1000);
});
