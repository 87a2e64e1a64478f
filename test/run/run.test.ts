import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { chat, openTestProject, PROVIDER_KEY, serverOf } from "../support/gateway.js";
import { program, untilPrinted, workplace } from "./support.js";

test("with no config, a program spends through the kernel and never sees the key", async () => {
  const { run, provider, folder, env } = await workplace({ config: null });
  const body = `process.exitCode = 7;
    return { statuses: [await chat("gpt-5-mini"), await chat("gpt-5-pro")], input: fs.readFileSync(0, "utf8"), env: process.env };`;
  const more = {
    input: "typed",
    env: { COPY: `Bearer ${PROVIDER_KEY}`, GH_TOKEN: "a", NPM_TOKEN: "b", MAX_TOKENS: "5" },
  };
  const { code, stdout, stderr } = await run(["--budget", "USD 0.50", "--env", "NPM_TOKEN"], program(body), more);

  const seen = JSON.parse(stdout);
  expect([code, seen.statuses, seen.input]).toEqual([7, [200, 402], "typed"]);
  expect(stdout).not.toContain(PROVIDER_KEY);
  expect([seen.env.GH_TOKEN, seen.env.NPM_TOKEN, seen.env.MAX_TOKENS]).toEqual([undefined, "b", "5"]);
  expect([seen.env.ANTHROPIC_BASE_URL, seen.env.GOOGLE_GEMINI_BASE_URL]).toEqual([
    seen.env.CHIO_URL,
    seen.env.CHIO_URL,
  ]);
  expect(provider.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${PROVIDER_KEY}`]);
  expect(stderr.match(/unconfined/g)).toHaveLength(1);
  expect([readdirSync(folder), readdirSync(env.TMPDIR)]).toEqual([[], []]);

  const project = await openTestProject(/in the project (.+)/.exec(stderr)[1], env);
  const [receipt] = await project.history.receipts({ outcome: "allow" });
  const [{ spent }] = (await project.status()).agents;
  expect(receipt.metadata.confinement).toBe("unconfined");
  expect(Number(spent)).toBeGreaterThan(0);
  expect(stderr).toContain(`spent USD ${spent} of 0.50`);
});

test("a run spends its agent's budget, passes on signals, and has a key that works nowhere else", async () => {
  const { start, folder } = await workplace();
  const running = start(["fixer"], program(`setTimeout(() => {}, 30000); await chat(); return process.env;`));
  await untilPrinted(running, "}\n");
  expect(running.output.stdout).not.toContain(PROVIDER_KEY);

  const project = await openTestProject(folder);
  const other = await serverOf(project);
  expect((await chat({ url: other.url, key: JSON.parse(running.output.stdout).CHIO_KEY })).status).toBe(401);
  running.child.kill("SIGTERM");
  expect((await running.exited).code).toBe(143);
  const [fixer, child] = (await project.status()).agents;
  expect(Number(fixer.spent)).toBeGreaterThan(0);
  expect(child).toMatchObject({ state: "revoked", spent: fixer.spent });
});

test.each([
  [null, [], "needs a budget"],
  [{}, ["a", "b"], "put the program after --"],
  [{}, ["nobody"], "nobody"],
  [{}, ["--env", "PROVIDER_KEY"], "is a provider's key"],
  [{ run: { require_confinement: true } }, [], "requires confinement"],
])("with the config %j, the flags %j start nothing", async (config, flags, message) => {
  const { run } = await workplace({ config });
  expect(await run(flags, program("return 1"))).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
