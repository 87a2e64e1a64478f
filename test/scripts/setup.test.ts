import { spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "./folder.js";

const lockOf = (packages) => JSON.stringify({ packages });
const installed = { "node_modules/a": { version: "1.0.0" } };
const upToDate = {
  "package-lock.json": lockOf({ "": {}, ...installed, "node_modules/other-os": { version: "1.0.0", optional: true } }),
  "node_modules/.package-lock.json": lockOf(installed),
  "node_modules/better-sqlite3/index.js": "module.exports = () => {};",
  "bin/npm": '#!/bin/sh\necho "npm $*"',
};

/** Runs the set-up with a stand-in for npm that prints its arguments. */
function setUp(files) {
  const cwd = folderWith(files);
  const options = { cwd, env: { PATH: `${cwd}/bin` }, encoding: "utf8" } as const;
  const { status, stdout, stderr } = spawnSync(process.execPath, [resolve("scripts/setup.mjs")], options);
  return { status, stdout, stderr, ran: stderr.match(/(?<=^npm (run --silent )?)(install|rebuild|build)/gm) };
}

test("an up-to-date checkout is only built, with nothing on standard output", () => {
  expect(setUp(upToDate)).toMatchObject({ status: 0, stdout: "", ran: ["build"] });
});

test("an install that never finished is run again", () => {
  const { "node_modules/.package-lock.json": _, ...unfinished } = upToDate;
  expect(setUp(unfinished).ran).toEqual(["install", "build"]);
});

test.each([
  ["a new version", { "node_modules/a": { version: "1.0.1" } }],
  ["a new package", { ...installed, "node_modules/b": { version: "1.0.0" } }],
])("%s in the lock file is installed", (_, packages) => {
  expect(setUp({ ...upToDate, "package-lock.json": lockOf(packages) }).ran).toEqual(["install", "build"]);
});

test("an addon that does not load is rebuilt, and reported if that does not help", () => {
  expect(setUp({ ...upToDate, "node_modules/better-sqlite3/index.js": "throw new Error();" })).toMatchObject({
    status: 1,
    ran: ["rebuild"],
    stderr: expect.stringContaining("better-sqlite3 does not load"),
  });
});

test("a failed build fails the set-up", () => {
  expect(setUp({ ...upToDate, "bin/npm": "#!/bin/sh\nexit 2" }).status).toBe(1);
});
