import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { startBusyGateway } from "../admin/support.js";

function runPython(url, token, agent) {
  const env = { PATH: process.env.PATH, PYTHONUTF8: "1", CHIO_URL: url, CHIO_TOKEN: token };
  return promisify(execFile)("python3", ["examples/python/read_refusal.py", agent], { env });
}

test("the Python example prints a refusal as describe() does, and only for the operator", async () => {
  const { url, token, key, project } = await startBusyGateway();
  const [refusal] = await project.history.receipts({ outcome: "deny", agent: "fixer" });
  expect((await runPython(url, token, "fixer")).stdout).toBe(`${refusal.describe()}\n`);
  expect((await runPython(url, token, "team")).stdout).toBe("team has not been refused.\n");
  await expect(runPython(url, key, "fixer")).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining("401") });
});
