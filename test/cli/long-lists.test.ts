import { expect, test } from "vitest";
import { ROW_PAGE_SIZE } from "../../src/core/limits.js";
import { chio } from "../support/cli.js";
import { writeConfig } from "../support/folders.js";
import { chat, openTestProject, startTestGateway } from "../support/gateway.js";

const numbered = (length, prefix) => Array.from({ length }, (_, at) => `${prefix}${String(at).padStart(3, "0")}`);
const rowsOf = ({ stdout }) => stdout.trimEnd().split("\n").slice(1);
const namesIn = (output) => rowsOf(output).map((row) => /^ *\S+/.exec(row)[0]);
const below = (parent) => ({ parent, budget: "USD 1" });

test("a limit keeps the top of the tree, with the same figures, and finished runs take none of its rows", async () => {
  const agents = { z: { budget: "USD 2" }, a: { budget: "USD 2" }, y: below("a"), b: below("y"), c: below("z") };
  const folder = writeConfig({ agents });
  const project = await openTestProject(folder);
  for (const name of ["run-0000000a", "run-0000000b"])
    await project.revoke((await project.delegate("a", { name, budget: "USD 1" })).name);
  await project.freeze("a");

  const [four, five] = await Promise.all(["4", "5"].map((limit) => chio(folder, ["status", "--limit", limit])));
  expect([namesIn(four), four.stderr]).toEqual([["a", "  y", "z", "  c"], expect.stringMatching(/^There are more/)]);
  expect(five).toEqual(await chio(folder, ["status"]));
  expect([namesIn(five), five.stderr]).toEqual([["a", "  y", "    b", "z", "  c"], expect.stringMatching(/out: 2/)]);

  const { agents: top } = JSON.parse((await chio(folder, ["status", "--json", "--limit", "3"])).stdout);
  const { agents: all } = await project.status();
  expect(top).toEqual(all.filter(({ name }) => ["a", "a/run-0000000a", "z"].includes(name)));
});

test("only a table on a terminal is cut short unasked", async () => {
  const names = numbered(ROW_PAGE_SIZE + 10, "member");
  const agents = { team: { budget: "USD 1" }, ...Object.fromEntries(names.map((name) => [name, below("team")])) };
  const folder = writeConfig({ agents });
  const expected = ["team", ...names.map((name) => `  ${name}`)];
  expect(namesIn(await chio(folder, ["status"]))).toEqual(expected);
  expect(namesIn(await chio(folder, ["status", "--limit", `${names.length}`]))).toEqual(expected.slice(0, -1));

  const env = { NODE_OPTIONS: "--import=data:text/javascript,process.stdout.isTTY=true" };
  const onTerminal = (flags) => chio(folder, ["status", ...flags], { env });
  expect(namesIn(await onTerminal([]))).toEqual(expected.slice(0, 100));
  expect(JSON.parse((await onTerminal(["--json"])).stdout).agents).toHaveLength(expected.length);
});

test("a limit keeps the oldest holds and approvals", async () => {
  const config = { agents: { fixer: { budget: "USD 2", approve_above: "USD 0.50" } } };
  const simulator = { intercept: (_request, response) => Boolean(response.destroy()) };
  const gateway = await startTestGateway({ config, simulator });
  for (const more of [1, 2, 3]) {
    await chat(gateway, { max_tokens: 60_000 + more });
    await chat(gateway);
  }
  for (const [kind, all] of [
    ["hold", await gateway.project.holds()],
    ["approval", await gateway.project.approvals()],
  ]) {
    const [two, three] = await Promise.all(
      ["2", "3"].map((limit) => chio(gateway.folder, [kind, "list", "--limit", limit])),
    );
    expect(all).toHaveLength(3);
    expect([namesIn(two), namesIn(three)]).toEqual([all.slice(0, 2), all].map((it) => it.map(({ id }) => id)));
    expect([two, three].map(({ stderr }) => stderr.includes("There are more"))).toEqual([true, false]);
  }
});
