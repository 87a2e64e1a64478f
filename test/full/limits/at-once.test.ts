import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import * as limits from "../../../src/core/limits.js";
import { Kernel } from "../../../src/kernel/kernel.js";
import { serve } from "../../support/cli.js";
import { temporaryFolder, writeConfig } from "../../support/folders.js";
import { budgetOf, gate, openTestProject, post } from "../../support/gateway.js";
import { completed, newSqliteStore, requestFor, testLedger, USD } from "../../support/ledger.js";
import * as work from "../../work/support.js";
import { times } from "./boundary.js";

const PATIENT = { timeout: 120_000 };
const chain = work.sharedChain();

// Below HTTP, where so many calls would need more sockets than a process is commonly allowed.
test("calls in flight", PATIENT, async () => {
  const books = await testLedger(await newSqliteStore(), { a: { limit: USD } });
  const kernel = new Kernel(books.ledger, { revision: 1, guards: { check: () => [] }, refresh: async () => {} });
  onTestFinished(() => kernel.stop());
  const answer = gate();
  let dispatched = 0;
  const dispatch = () => {
    dispatched++;
    return answer.opened.then(() => completed(1));
  };
  const plan = () => ({ request: requestFor(), input: { arguments: {}, sizeBytes: 2 }, quote: { units: 2 }, dispatch });
  const run = () => kernel.run({ agent: "a" }, plan);

  const calls = [];
  while (calls.length < limits.MAX_CALLS_IN_FLIGHT) {
    calls.push(...times(1000, run));
    await expect.poll(() => dispatched, PATIENT).toBe(calls.length);
  }
  await expect(run()).rejects.toMatchObject({ code: "overloaded", message: "The gateway has 10000 calls in flight." });
  expect(await books.budget("a")).toMatchObject({ spent: "0.00", held: "0.02" });
  answer.open();
  await Promise.all(calls);
  await run();
  expect(await books.budget("a")).toMatchObject({ spent: "0.010001", held: "0.00" });
});

test("evaluator commands", PATIENT, async () => {
  const command = ["/bin/sh", "-c", "until [ -e go ]; do sleep 0.1; done; echo reject"];
  const { project, folder, agree, submit, money } = await work.workProject(chain, (config) =>
    Object.assign(config.work.evaluators.check, { command }),
  );
  const agreement = await agree();
  const submitted = async () => (await project.work.get(agreement.terms.id)).submissions.length;

  const running = times(limits.MAX_RUNNING_EVALUATORS, (n) => submit(agreement, `try ${n}`));
  await expect.poll(submitted, PATIENT).toBe(limits.MAX_RUNNING_EVALUATORS);
  await expect(submit(agreement, "one more")).rejects.toThrow("8 evaluators are running");
  expect([await submitted(), await money()]).toEqual([limits.MAX_RUNNING_EVALUATORS, work.ESCROWED]);
  // A request that is sent again shares its first run, and needs no room.
  running.push(submit(agreement, "try 0"));
  writeFileSync(join(folder, "go"), "");
  await Promise.all(running);
  await submit(agreement, "one more");
  expect(await submitted()).toBe(limits.MAX_RUNNING_EVALUATORS + 1);
});

test("a guard's heap", PATIENT, async () => {
  const folder = temporaryFolder();
  writeFileSync(
    join(folder, "guard.js"),
    `export default ({ arguments: { mib } }) => Array.from({ length: mib }, () => Array(2 ** 17).fill(0.5)).length > 0;`,
  );
  const tools = { shop: { prices: { buy: "USD 0.01" } } };
  const agents = { fixer: { budget: "USD 2", allow: "/tools/*" } };
  writeConfig({ tools, agents, guards: { file: "guard.js", timeout: "60s" } }, folder);
  const project = await openTestProject(folder);
  const gateway = { key: await project.token("fixer"), ...(await serve(folder)) };
  const filling = async (mib) => {
    const call = { tool_server: "shop", tool_name: "buy", request_id: `${mib}`, parameters: { mib } };
    return (await post(gateway, "/v1/evaluate", call)).text();
  };

  expect(await filling(limits.MAX_GUARD_HEAP_MIB + 64)).toContain("thread stopped");
  expect((await budgetOf(project)).held).toBe("0.00");
  await filling(limits.MAX_GUARD_HEAP_MIB - 32);
  expect((await budgetOf(project)).held).toBe("0.01");
});
