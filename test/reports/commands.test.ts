import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { examine } from "../../src/cli/doctor/doctor.js";
import { checkPriceAge, KNOWN_RELEASE } from "../../src/cli/doctor/prices.js";
import { Progress } from "../../src/cli/progress.js";
import { CATALOGUE_SOURCE } from "../../src/models/pricing/catalogue.js";
import { chio } from "../support/cli.js";
import { temporaryFolder, writeConfig } from "../support/folders.js";
import { ENV, PROVIDER_KEY } from "../support/gateway.js";
import { setClock } from "../support/ledger.js";
import { LOST, projectWith, record } from "./support.js";

test("chio report spend prints a table, JSON and CSV, in which a formula stays text", async () => {
  const { project, folder } = await projectWith({});
  await record(project, 1.25, { tool: "=cmd|calc", sessionId: "@SUM(A1);=1+1" });
  await record(project, 0.5, { tool: "flat" });
  const run = (...args) => chio(folder, ["report", "spend", ...args]);
  const [table, json, csv] = await Promise.all([
    run("--by", "model"),
    run("--json"),
    run("--by", "model,session", "--csv"),
  ]);
  expect(table.stdout.split("\n").map((line) => line.split(/\s{2,}/))).toEqual([
    ["MODEL", "SPENT USD", "CALLS", "REFUSED"],
    ["=cmd|calc", "1.25", "1", "0"],
    ["flat", "0.50", "1", "0"],
    ["total", "1.75", "2", "0"],
    [""],
  ]);
  expect(JSON.parse(json.stdout)).toEqual({ agent: "fixer", spent: "1.75", calls: 2, refused: 0, currency: "USD" });
  expect(parse(csv.stdout)[1]).toEqual(["'=cmd|calc", "'@SUM(A1);=1+1", "1.25", "1", "0", "USD"]);
});

test("chio report invoice exits with 1 for spend that it cannot see, and keeps the file's formulas as text", async () => {
  const { folder } = await projectWith({});
  const run = (input, ...args) => chio(folder, ["report", "invoice", "-", ...args], { input });
  const [leak, credit, bad] = await Promise.all([
    run("date,model,cost\n2027-01-01,=1+1,3", "--csv"),
    run("date,model,cost\n2027-01-01,m,-3", "--csv"),
    run("date,model,cost\nsoon,m,3"),
  ]);
  expect([leak.code, credit.code, bad.code]).toEqual([1, 0, 2]);
  expect(leak.stdout).toContain("2027-01-01,'=1+1,3.00,0.00,0.00,3.00,cannot_see,USD");
  expect(credit.stdout).toContain(",m,-3.00,");
  expect(bad.stderr).toContain('line 2: the day "soon" is not a date');
});

test("progress is silent for a short job, and then says how far it has come", () => {
  setClock("2027-01-01T00:00:00Z");
  const lines = [];
  const progress = new Progress("receipts", 4000, { write: (text) => lines.push(text) });
  progress.advance(1000);
  setClock("2027-01-01T00:00:02Z");
  progress.advance(1000);
  progress.advance(2000);
  progress.end();
  expect(lines).toEqual(["chio: 2,000 of 4,000 receipts (50%)\n", "chio: 4,000 of 4,000 receipts (100%)\n"]);
});

const problemsOf = (findings) =>
  findings.filter(({ status }) => status !== "ok").map((it) => `${it.status} ${it.check} ${it.message}`);

test("the doctor names what is exposed and which routes are open, and no secret", async () => {
  const { project, folder } = await projectWith({ run: { hosts: ["api.openai.com"] } });
  expect((await examine(folder, ENV)).filter(({ status }) => status === "fail")).toEqual([]);

  await record(project, 1, { outcome: LOST });
  chmodSync(join(folder, ".chio/kernel.key"), 0o644);
  writeFileSync(join(folder, ".env"), `export ANTHROPIC_API_KEY="${PROVIDER_KEY}"\nOPENAI_API_KEY=chio_ours\n`);
  const findings = await examine(folder, ENV);
  for (const expected of [
    /^fail keys .*kernel\.key is open to other users/,
    /^warn routes .*this shell gets PROVIDER_KEY\./,
    /^warn routes .*\.env has ANTHROPIC_API_KEY, for/,
    /^warn routes .*reach api\.openai\.com/,
    /^warn store Unknown holds.*: 1/,
  ]) {
    expect(problemsOf(findings)).toContainEqual(expect.stringMatching(expected));
  }
  expect(JSON.stringify(findings)).not.toContain(PROVIDER_KEY);
  expect(problemsOf(await examine(folder, {}))).toContainEqual(
    expect.stringMatching(/^warn config .*PROVIDER_KEY, which is not set/),
  );
  expect((await chio(folder, ["doctor"])).code).toBe(1);
});

test("the doctor goes on past a broken config or store", async () => {
  const misspelt = await examine(writeConfig("agents:\n  a: { budgte: USD 1 }"), {});
  expect(misspelt[0]).toMatchObject({ status: "fail", message: expect.stringContaining("did you mean budget") });

  const store = join(temporaryFolder(), "ledger.db");
  writeFileSync(store, "This is no database. ".repeat(100), { mode: 0o600 });
  const damaged = await examine(writeConfig({ store, agents: { a: { budget: "USD 1" } } }), {});
  expect(problemsOf(damaged)).toContainEqual(expect.stringMatching(/^fail store .*not a database/));
  for (const findings of [misspelt, damaged]) expect(findings.map(({ check }) => check)).toContain("routes");
});

test("the prices' age is that of the installed catalogue", () => {
  expect(CATALOGUE_SOURCE).toBe(KNOWN_RELEASE.source);
  const after = (days) => checkPriceAge(Date.parse(KNOWN_RELEASE.day) + days * 86_400_000);
  expect([after(60).status, after(61).status]).toEqual(["ok", "warn"]);
  expect(after(61).message).toContain("61 days old");
});
