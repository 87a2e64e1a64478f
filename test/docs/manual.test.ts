import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { ConfigFile } from "../../src/project/config/file.js";
import { checkPrices } from "../../src/project/config/load.js";
import { configSchema } from "../../src/project/config/schema.js";
import { chio } from "../support/cli.js";
import { writeConfig } from "../support/folders.js";
import { openTestProject } from "../support/gateway.js";
import { anchorsIn, blocksIn, codeIn, examplesIn, linksIn, PAGES, PROGRAM_LANGUAGES, ROOT, read } from "./pages.js";

const lacking = (names, documented) => names.filter((name) => !documented.includes(name));

const PACKED = [...JSON.parse(read("package.json")).files, "README.md", "LICENSE"];

test.each(PAGES)("every relative link and anchor in %s resolves, in the package too", (page) => {
  const broken = linksIn(page).filter(({ target }) => {
    if (/^https?:/.test(target)) return false;
    const [path, anchor] = target.split("#");
    const file = path === "" ? page : join(dirname(page), path);
    if (!PACKED.includes(file.split("/")[0])) return true;
    return !existsSync(join(ROOT, file)) || (anchor !== undefined && !anchorsIn(file).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test("the README links to every page of the manual", () => {
  const linked = linksIn("README.md").map(({ target }) => join(target));
  expect(
    lacking(
      PAGES.filter((page) => dirname(page) === "docs"),
      linked,
    ),
  ).toEqual([]);
});

test("every guarantee names a test, and every test that it names exists", () => {
  const citationsIn = (text) =>
    [...text.matchAll(/^ {2}- `(\S+\.ts)`: "(.+)"$/gm)].map(([, file, title]) => ({ file, title }));
  const claims = read("docs/guarantees.md").split(/^- /m).slice(1);
  expect(claims.length).toBeGreaterThan(30);
  expect(claims.filter((claim) => citationsIn(claim).length === 0)).toEqual([]);

  const titlesIn = (file) =>
    [...read(join("test", file)).matchAll(/(?:\btest|\bit|\))\(\s*"(.+?)",\s+(?:async|\(|\{)/g)].map(([, title]) =>
      title.replace(/%[sij]/g, "…"),
    );
  expect(claims.flatMap(citationsIn).filter(({ file, title }) => !titlesIn(file).includes(title))).toEqual([]);
});

test("these examples of shell and code are not run, and the full suite runs all the others", () => {
  const blocks = PAGES.flatMap((page) => blocksIn(page).map((block) => ({ page, ...block })));
  const data = ["yaml", "json", "text", "toml", "ini", "nginx", "sql"];
  expect(blocks.filter(({ language }) => ![...PROGRAM_LANGUAGES, ...data].includes(language))).toEqual([]);
  expect(
    blocks
      .filter(({ whyNotRun }) => whyNotRun)
      .map(({ page, whyNotRun }) => `${page}: ${whyNotRun}`)
      .sort(),
  ).toMatchInlineSnapshot(`
    [
      "README.md: it builds the clone and starts the tests themselves",
      "docs/benchmark.md: it installs packages and takes an hour",
      "docs/clients/claude-code.md: it starts Claude Code",
      "docs/clients/codex.md: it starts Codex",
      "docs/clients/langchain.md: LangChain is not installed",
      "docs/deployment.md: it needs a Docker engine",
      "docs/payments.md: it builds the clone; test/full/payments/examples.test.ts runs both examples",
      "docs/testing.md: it starts the tests themselves",
      "docs/testing.md: it starts the tests themselves",
    ]
  `);
});

/** The commands that `--help` lists, where one that shows no argument or option may have commands of its own. */
async function commandsUnder(...words) {
  const { stdout } = await chio(ROOT, [...words, "--help"]);
  const listing = stdout.split("\n\n").filter((part) => !/^(Arguments|Examples?):/.test(part));
  return [...listing.join("\n").matchAll(/^ {2}(?!help )(\w[\w-]*)\S*( [[<])?/gm)].map(([, name, usage]) => ({
    name,
    mayBeGroup: usage === undefined,
  }));
}

test("docs/commands.md has every command and subcommand", async () => {
  const rows = read("docs/commands.md")
    .split("\n")
    .map((line) => codeIn(line.split(" | ")[0]).join(" ").split(" "));
  const commands = await commandsUnder();
  expect(commands.map(({ name }) => name)).toContain("serve");
  for (const { name, mayBeGroup } of commands) {
    const documented = rows.filter((words) => words.some((word, at) => word === name && words[at - 1] === "chio"));
    const subcommands = mayBeGroup ? (await commandsUnder(name)).map((it) => it.name) : [];
    expect(lacking([name, ...subcommands], documented.flat()), `chio ${name}`).toEqual([]);
  }
});

test("docs/config.md has every top-level key and every key of an agent", () => {
  const keysUnder = (heading) => {
    const section = read("docs/config.md").split(`\n## ${heading}\n`)[1].split("\n## ")[0];
    return section
      .match(/^\|[^|]+/gm)
      .flatMap(codeIn)
      .sort();
  };
  expect(keysUnder("Top level")).toEqual(Object.keys(configSchema.shape).sort());
  expect(keysUnder("`agents.NAME`")).toEqual(Object.keys(configSchema.shape.agents.out.valueType.shape).sort());
});

test("docs/library.md has every export, and every member of a project and of an agent's handle", async () => {
  const documented = codeIn(read("docs/library.md")).map((code) => code.split("(")[0]);
  const entries = Object.entries(JSON.parse(read("package.json")).exports).filter(([, { types }]) => types);
  for (const [path, { types }] of entries) {
    const names = Object.keys(await import(join(ROOT, types.replace("dist", "src").replace(".d.ts", ".ts"))));
    expect(lacking([`chio-spend${path.slice(1)}`, ...names], documented)).toEqual([]);
  }

  const membersOf = (it) =>
    it === Object.prototype ? [] : [...Object.getOwnPropertyNames(it), ...membersOf(Object.getPrototypeOf(it))];
  const internal = ["applyFile", "constructor", "ledger", "file", "runtime", "timezone"];
  const project = await openTestProject(writeConfig({ agents: { fixer: { budget: "USD 1" } } }));
  const members = [project, await project.agent("fixer")].flatMap(membersOf);
  expect(lacking(members, [...documented, ...internal])).toEqual([]);
});

const ADDRESS = `0x${"22".repeat(20)}`;
const NETWORK = { base: { chain_id: 8453, rpc: "https://node.example.com", key: "${WALLET_KEY}" } };
const ASSET = { usdc: { network: "base", address: ADDRESS, decimals: 6, currency: "USD" } };

/** What an example may take for granted, where it shows only a part of a config. */
function completed(example) {
  return {
    providers: { openai: { api: "openai" } },
    agents: { team: { budget: "USD 1" } },
    ...example,
    payments: { networks: NETWORK, assets: ASSET, ...example.payments },
  };
}

function madeUpValue(name) {
  if (/URL|WEBHOOK$/.test(name)) return "https://service.example.com";
  if (/ADDRESS|FEED/.test(name)) return ADDRESS;
  return name === "CHIO_STORE" ? "postgres://chio@db.example.com/chio" : "made-up-0123456789";
}

const CONFIGS = PAGES.flatMap((page) => examplesIn(page, "yaml").map((text) => [page, text]))
  // The one example that is Prometheus's config, and not ours.
  .filter(([, text]) => !text.startsWith("scrape_configs:"));

test.each(CONFIGS)("a YAML example in %s loads (%#)", async (_page, text) => {
  const example = parse(text);
  const folder = writeConfig(example.agents ? text : completed(example));
  mkdirSync(join(folder, "guards"));
  writeFileSync(join(folder, "guards/read-only.ts"), examplesIn("docs/guards.md", "ts")[0]);
  const env = Object.fromEntries([...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [name, madeUpValue(name)]));

  const loaded = await new ConfigFile(folder, env).load();
  await checkPrices(loaded, env);
  expect(Object.keys(loaded.config)).toEqual(expect.arrayContaining(Object.keys(example)));
});
