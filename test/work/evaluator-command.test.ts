import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runEvaluator } from "../../src/work/evaluator-command.js";
import { temporaryFolder } from "../support/folders.js";

function run(script, changes = {}) {
  return runEvaluator({
    command: ["/bin/sh", "-c", script],
    timeoutMs: 20_000,
    directory: temporaryFolder(),
    environment: { PATH: "/usr/bin:/bin", WALLET_KEY: "made-up-secret", HOME: "/home/operator" },
    input: "the task",
    output: "the work",
    signal: new AbortController().signal,
    ...changes,
  });
}

test.each([
  ["echo accept", { decision: "accepted" }],
  ["yes | head -n 100000; printf 'Reject\\r\\n\\n'", { decision: "rejected" }],
  ["sleep 60 & echo accept", { decision: "accepted" }],
  ["true", { problem: "its last line was neither accept nor reject" }],
  ["echo accept; echo 'do not accept'", { problem: "its last line was neither accept nor reject" }],
  ["printf 'do not%300saccept' ''", { problem: "its last line was neither accept nor reject" }],
  ["echo accept; exit 1", { problem: "it ended with status 1" }],
  ["echo accept; kill -9 $$", { problem: "it ended with SIGKILL" }],
])("%s", async (script, answer) => {
  expect(await run(script)).toEqual(answer);
});

test("a program that is missing, or too slow, decides nothing", async () => {
  expect(await run("", { command: ["/no/such/program"] })).toEqual({ problem: "it could not be started (ENOENT)" });
  expect(await run("echo accept; sleep 60", { timeoutMs: 50 })).toEqual({ problem: "it gave no answer within 0.05s" });
});

test("it gets the exact bytes, and none of the gateway's variables", async () => {
  const directory = temporaryFolder();
  const output = Buffer.from([0, 255, 13, 10]);
  await run("cat > output; cat /dev/fd/3 > input; env > env", { directory, output });
  const written = (name) => readFileSync(join(directory, name));
  expect([written("output"), String(written("input"))]).toEqual([output, "the task"]);
  expect(String(written("env"))).toContain("PATH=/usr/bin:/bin");
  expect(String(written("env"))).not.toMatch(/made-up-secret|HOME/);
});

test("a gateway that stops ends the command, undecided", async () => {
  const [directory, stop] = [temporaryFolder(), new AbortController()];
  const answer = run("echo $$ > draft; mv draft pid; exec sleep 60", { directory, signal: stop.signal });
  await expect.poll(() => existsSync(join(directory, "pid")), { timeout: 20_000 }).toBe(true);
  stop.abort();
  expect(await answer).toEqual({ problem: "the gateway stopped first" });
  const pid = Number(readFileSync(join(directory, "pid"), "utf8"));
  await expect
    .poll(
      () =>
        Promise.resolve()
          .then(() => process.kill(pid, 0))
          .catch(() => false),
      { timeout: 20_000 },
    )
    .toBe(false);
});
