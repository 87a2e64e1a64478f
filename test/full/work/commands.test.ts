import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { chio } from "../../support/cli.js";
import { writeConfig } from "../../support/folders.js";
import { acme, BAD, GOOD, INPUT, referee, sharedChain, workConfig } from "../../work/support.js";

const chain = sharedChain();

test("the example ends in a settled purchase, and then a refusal", async () => {
  const example = fileURLToPath(new URL("../../../examples/work.mjs", import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [example], { env: {} });
  expect(stdout).toMatch(/5\.00 spent, and acme has 5\.00.*settlement settled 0x[\da-f]{64}.*verdict +deny: budget/s);
});

test("the commands take work from a deployment to a verified payment", { timeout: 180_000 }, async () => {
  const { config, folder, env, onChain } = await workConfig(chain);
  const write = (name, text) => writeFileSync(join(folder, name), text);
  const run = (line) => chio(folder, line.split(" "), { env });
  async function output(line, file?) {
    const { code, stdout, stderr } = await run(line);
    expect(code, stderr).toBe(0);
    if (file) write(file, stdout);
    return stdout.trim();
  }
  const files = {
    task: INPUT,
    good: GOOD,
    bad: BAD,
    acme: `\ufeff${acme.privateKey}\r\n`,
    referee: referee.privateKey,
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  async function agree(evaluator) {
    await output(`work draft fixer --provider acme --evaluator ${evaluator} --amount $3 --input task`, "terms");
    await output("work sign-offer terms --key-file acme", "offer");
    return JSON.parse(await output("work agree offer", "agreement")).terms.id;
  }

  writeConfig({ ...config, work: null }, folder);
  writeConfig({ ...config, work: { ...config.work, escrow: await output("work deploy local") } }, folder);
  await output("apply");
  const key = await output("key");

  await agree("check");
  expect(await output(`work verify agreement --key ${key} --rpc ${chain.url}`)).toContain("The escrow is funded");
  await output("work sign-submission agreement --output bad --key-file acme", "signed");
  const rejected = await run("work submit signed --output bad --input task");
  expect([rejected.code, rejected.stdout]).toEqual([1, expect.stringContaining(": rejected")]);

  const id = await agree("referee");
  await output("work sign-submission agreement --output good --key-file acme", "signed");
  expect(await output("work submit signed --output good")).toContain("no verdict");
  await output("work sign-verdict agreement signed --decision accepted --output good --key-file referee", "verdict");
  expect(await output("work decide verdict")).toContain("is paid");
  await output(`work show ${id.slice(0, 20)} --json`, "record");
  expect(await output(`work verify record --key ${key}`)).toContain("The evaluator accepted");
  expect((await run(`work verify record --key ${acme.publicKey}`)).code).toBe(1);
  expect(await output("work list")).toMatch(/paid +fixer +3\.00.*\n.*open +fixer +3\.00/);
  expect(await onChain()).toEqual({ out: 6, paid: 3 });
});
