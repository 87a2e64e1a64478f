import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { chio, serve } from "../support/cli.js";
import { temporaryFolder, writeConfig } from "../support/folders.js";
import { chat, openTestProject, startTestGateway } from "../support/gateway.js";

const withBudget = (budget) => `agents:\n  team: { budget: ${budget} }\n`;

async function usedFolder() {
  const folder = writeConfig(withBudget("USD 2"));
  await (await openTestProject(folder)).close();
  return folder;
}

test("the demo ends with the Quickstart's seven lines", async () => {
  const { code, stdout } = await chio(temporaryFolder(), ["demo", "--once"]);
  expect(code).toBe(0);
  expect(stdout).toContain("simulated provider");
  expect(stdout.trimEnd().split("\n").slice(-7)).toEqual([
    expect.stringMatching(/^receipt {2}rcpt-\w{4}…\w{4}$/),
    "request  fixer invoke /models/default, worst case USD 0.80",
    "verdict  deny: budget, USD 1.35 committed of 2.00",
    "class    mediated_decision, prevent",
    "charged  USD 0.00, attempted USD 0.80",
    expect.stringMatching(/^grant {4}cap-\w{4}…\w{4}$/),
    expect.stringMatching(/^signed {3}your kernel \w{4}…\w{4}, signature verifies$/),
  ]);
});

test("init names a key's variable, and only serve needs it set", async () => {
  const folder = temporaryFolder();
  await chio(folder, ["init", "--project", "app"], { env: { OPENAI_API_KEY: "sk-made-up" } });
  expect(readFileSync(join(folder, "app/chio.yaml"), "utf8")).not.toContain("sk-made-up");

  const status = await chio(folder, ["--project", "app", "status", "--json"]);
  expect(JSON.parse(status.stdout).agents).toMatchObject([
    { name: "team", currency: "USD", limit: "25.00", spent: "0.00", held: "0.00", available: "25.00" },
  ]);
  expect(await chio(join(folder, "app"), ["serve", "--listen", "0"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/chio.yaml:\d+: providers.openai.key: needs the environment variable OPENAI_API_KEY/),
  });
});

test("a gateway does not start with an agent's key, which it would send to the provider", async () => {
  const folder = writeConfig(`providers: { openai: { api: openai, key: "\${KEY}" } }\n${withBudget("USD 2")}`);
  expect(await chio(folder, ["serve", "--listen", "0"], { env: { KEY: "chio_made-up" } })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("providers.openai.key: is an agent's key"),
  });
});

test.each([
  [["--help"], 0, ""],
  [["spend"], 2, "unknown command"],
  [["init"], 2, "already exists"],
  [["token", "nobody"], 2, 'no agent named "nobody"'],
  [["receipt", "list", "--agent", "nobody"], 2, 'no agent named "nobody"'],
  [["receipt", "list", "--since", "01/02/2027"], 2, "write the year first"],
  [["status", "--project", "inner"], 2, "There is one further up"],
])("chio %j exits with %i", async (args, code, problem) => {
  expect(await chio(await usedFolder(), args)).toMatchObject({ code, stderr: expect.stringContaining(problem) });
});

test("processes that race on first use share one key and apply the config once", async () => {
  const folder = writeConfig(withBudget("USD 2"));
  const results = await Promise.all([1, 2, 3, 4].map(() => chio(folder, ["key"])));
  const project = await openTestProject(folder);
  expect(results.map(({ stdout }) => stdout)).toEqual(Array(4).fill(`${project.publicKey}\n`));
  expect(await project.history.receipts()).toHaveLength(1);
});

test("a store that cannot be opened is a failure with its path", async () => {
  const folder = writeConfig(`store: taken\n${withBudget("USD 2")}`);
  mkdirSync(join(folder, "taken"));
  const result = await chio(folder, ["token", "team"]);
  expect(result).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/Cannot open the ledger .*taken/),
  });
});

test("unapplied edits are mentioned beside the output, and a gateway does not go back to an old config", async () => {
  const folder = writeConfig(withBudget("USD 3"), await usedFolder());
  expect(await chio(folder, ["token", "team"])).toMatchObject({
    stdout: expect.stringMatching(/^chio_\S+\n$/),
    stderr: expect.stringContaining("unapplied edits"),
  });
  expect(await chio(folder, ["apply"])).toMatchObject({ stdout: "Applied.\n  changed: team\n", stderr: "" });

  const gateway = await serve(writeConfig(withBudget("USD 2"), folder));
  gateway.child.kill();
  expect(await gateway.exited).toMatchObject({ code: 0, stderr: expect.stringContaining("was superseded") });
  expect((await (await openTestProject(folder)).status()).agents[0].limit).toBe("3.00");
});

test("broken YAML stops apply, but not freeze", async () => {
  const folder = writeConfig("agents: {", await usedFolder());
  expect(await chio(folder, ["freeze"])).toMatchObject({ code: 0, stderr: expect.stringContaining("chio.yaml:1:") });
  expect((await chio(folder, ["apply"])).code).toBe(2);
  expect((await chio(folder, ["status"])).stdout).toMatch(/team .* frozen/);
});

test("the CSV names a refused call's resource, and an agent's text cannot become a formula", async () => {
  const gateway = await startTestGateway();
  await (await chat(gateway, { max_tokens: 128_000, n: 2 }, { headers: { "idempotency-key": "=1+1" } })).text();
  const { stdout } = await chio(gateway.folder, ["receipt", "export", "--format", "csv"]);
  expect(stdout.trimEnd().split("\n").at(-1)).toMatch(/,fixer,\/models\/flat,deny,prevent,USD,0.00,,2.56,'=1\+1,/);
});

test("tables show times on the project's clocks, and CSV in UTC", async () => {
  const folder = writeConfig({ timezone: "Asia/Kathmandu", agents: { team: { budget: "USD 2", per: "month" } } });
  const shown = async (line) => (await chio(folder, line.split(" "))).stdout;
  expect(await shown("status")).toContain("-01T00:00:00+05:45");
  expect(await shown("receipt list")).toMatch(/:\d\d\+05:45 /);
  expect(await shown("receipt export --format csv")).toMatch(/:\d\dZ,/);
});

test("a mistaken top-up is lowered by its receipt", async () => {
  const folder = await usedFolder();
  const { stdout } = await chio(folder, ["topup", "team", "--amount", "USD 5000"]);
  const [id] = /rcpt-[\da-f-]+/.exec(stdout);
  expect((await chio(folder, ["correct", id, "--amount", "USD 50"])).stdout).toContain("from USD 5000.00 to USD 50.00");
  expect((await chio(folder, ["status"])).stdout).toMatch(/team +52.00/);
});
