import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PolicyGuards } from "../../src/grants/guards/policy-guards.js";
import { guardPolicyOf } from "../../src/project/config/guard-policy.js";
import { temporaryFolder } from "../support/folders.js";

function guardOf(source, timeout = 20_000) {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "guard.ts"), source);
  const mistakes = [];
  const guards = new PolicyGuards(guardPolicyOf([{ file: "guard.ts", timeout }], folder, mistakes));
  expect(mistakes).toEqual([]);
  onTestFinished(() => guards.close());
  const call = { agent: "fixer", resource: { server: "db", tool: "query" }, sizeBytes: 1, constraints: [] };
  return async (args = {}) => (await guards.check({ ...call, arguments: args }))[0];
}

test("a guard sees the call, and only a reason that is fixed text is recorded", async () => {
  const ask = guardOf(`
    import { basename } from "node:path";
    import type { GuardCall } from "chio-spend";
    enum Verb { Drop = "DROP" }
    export default async ({ agent, resource, arguments: { sql } }: GuardCall) => {
      if (sql === Verb.Drop) return { allow: false, reason: 'no "DROP", señor' };
      return sql === "SELECT" ? agent === "fixer" && basename(resource) === "query" : { allow: false, reason: "bad " + sql };
    };`);
  expect(await ask({ sql: "SELECT" })).toEqual({ guard_name: "guard.ts", verdict: true });
  expect(await ask({ sql: "DROP" })).toMatchObject({ verdict: false, details: 'no "DROP", señor' });
  expect((await ask({ sql: "private" })).details).toBe(
    "the guard refused the call, for a reason that is not fixed text",
  );
});

test.each([
  ["throws", "() => { throw new Error('private') }", "threw an error"],
  ["rejects", "() => Promise.reject('private')", "threw an error"],
  ["answers nothing", "() => {}", "answered neither"],
  ["answers something truthy", "() => 'yes'", "answered neither"],
  ["answers a truthy allow", "() => ({ allow: 1 })", "answered neither"],
  ["exits", "() => process.exit(0)", "thread stopped"],
  ["throws later", "() => new Promise(() => setTimeout(() => { throw new Error('private') }))", "thread stopped"],
  ["is no function", "42", "failed to load"],
  ["loads code that the policy lacks", "async (call) => (await import(call.tool)).default", "threw an error"],
])("a guard that %s denies", async (_name, body, details) => {
  const evidence = await guardOf(`export default ${body}`)();
  expect(evidence).toMatchObject({ verdict: false, details: expect.stringContaining(details) });
  expect(evidence.details).not.toContain("private");
});

test.each([
  ["hangs", "await new Promise(() => {})"],
  ["loops for ever", "for (;;);"],
  ["loops after an await", "for (;;) await 0"],
])("a guard that %s denies that call, and not the one behind it", async (_name, stall) => {
  const ask = guardOf(`export default async ({ arguments: { stall } }) => { if (stall) ${stall}\n return true }`, 1000);
  const [stalled, behind] = await Promise.all([ask({ stall: true }), ask()]);
  expect(stalled).toMatchObject({ verdict: false, details: "the guard did not answer in time" });
  expect([behind.verdict, (await ask()).verdict]).toEqual([true, true]);
});
