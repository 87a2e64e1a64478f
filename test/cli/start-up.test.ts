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
  const { stdout } = await chio(folder, ["status", "--json"], { env });
  expect(JSON.parse(stdout).agents[0].resets_at).toMatch(/T18:15:00Z$/);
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

test("bytecode is kept for the next run, and replaced if V8 refuses it", async () => {
  const root = temporaryFolder();
  const command = join(root, "dist/command");
  cpSync("dist/command", command, { recursive: true, filter: (path) => !path.includes(".bytecode") });
  symlinkSync(resolve("package.json"), join(root, "package.json"));
  const run = () => chio(root, ["--version"], { cli: join(command, "chio.cjs") });
  const first = await run();
  expect(first).toMatchObject({ code: 0, stderr: "" });

  const cache = join(
    command,
    readdirSync(command).find((name) => /^main-.*\.bytecode$/.test(name)),
  );
  const { ino } = statSync(cache);
  expect([await run(), statSync(cache).ino]).toEqual([first, ino]);
  writeFileSync(cache, "made by another V8");
  expect(await run()).toEqual(first);
  expect(readFileSync(cache).length).toBeGreaterThan(1000);
});
