import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI, chio } from "../../support/cli.js";
import { temporaryFolder } from "../../support/folders.js";

const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true })
      .filter((name) => name.endsWith(".json"))
      .map((name) => [name, readFileSync(join(folder, name), "utf8")]),
  );

test("the published vectors and schemas are what npm run conformance:generate makes from the source", () => {
  const folder = temporaryFolder();
  execFileSync(process.execPath, ["scripts/conformance/generate.mjs", folder]);
  expect(filesIn("conformance")).toEqual(filesIn(folder));
}, 120_000);

test("chio receipt verify --spend conforms, and without --spend it does not", async () => {
  const consumer = [process.execPath, CLI, "receipt", "verify", "{file}", "--key", "{key}"];
  const run = (...args) => chio(temporaryFolder(), ["conformance", "--", ...consumer, ...args]);
  const [careful, careless] = await Promise.all([run("--spend"), run()]);
  expect(careful).toMatchObject({ code: 0, stdout: expect.stringMatching(/^(\d+) of \1 vectors passed/) });
  expect(careless).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("FAIL an advisory receipt that states a charge"),
  });
}, 240_000);
