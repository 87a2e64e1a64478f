import OpenAI from "openai";
import { expect, test } from "vitest";
import { openRemoteProject, UsageError } from "../../src/index.js";
import { budgetOf } from "../support/gateway.js";
import { startBusyGateway } from "./support.js";

async function remoteAndLocal() {
  const gateway = await startBusyGateway();
  return { ...gateway, remote: await openRemoteProject(`${gateway.url}/v1/`, { token: `${gateway.token}\n` }) };
}

test("a remote project reads what the local one does, under the same names", async () => {
  const { remote, project: local } = await remoteAndLocal();
  await local.keys.rotate();
  const [, second] = await local.history.receipts();
  for (const read of [
    (project) => project.status(),
    (project) => project.holds(),
    (project) => project.approvals(),
    (project) => project.keys.admitted(),
    (project) => project.reports.spend({ by: ["model", "agent"], agent: "team" }),
    async (project) => (await project.reports.forecasts({ agent: "fixer" })).map(({ name }) => name),
    (project) => project.history.receipts({ before: second, limit: 3 }),
    (project) => project.history.receipts({ since: new Date(Date.now() + 60_000) }),
    (project) => project.history.receipt(second.id.slice(0, 12)),
    async (project) => (await project.history.export().next()).value,
    async (project) => (await project.agent("fixer")).budget(),
    async (project) => {
      const [refusal] = await project.history.receipts({ outcome: "deny", agent: await project.agent("fixer") });
      return refusal.describe();
    },
  ]) {
    expect(await read(remote)).toEqual(await read(local));
  }
});

test("a remote project acts, and fails as a local one would", async () => {
  const { remote, project: local, buy } = await remoteAndLocal();
  expect((await remote.topUp("fixer", "USD 1")).describe()).toMatch(/added USD 1.00 to fixer.*your kernel/s);
  await remote.settleHold((await remote.holds())[0].id, "USD 0.02");
  await remote.approve((await remote.approvals())[0].id);
  expect(await buy()).toBe("authorized");
  expect(await remote.delegate("fixer", { name: "tests", budget: "USD 0.10", maxCalls: 2 })).toHaveProperty("key");
  await remote.freeze();
  expect(await budgetOf(local)).toMatchObject({ limit: "3.00", spent: "0.05", held: "0.60", state: "frozen" });
  expect(await budgetOf(local, "fixer/tests")).toMatchObject({ max_calls: 2 });
  await expect(remote.topUp("nobody", "USD 1")).rejects.toThrow(UsageError);
  await expect(remote.agent("nobody")).rejects.toThrow(/no agent named "nobody"/);
});

test("a remote agent's fetch serves an SDK, and never revives a revoked agent", async () => {
  const { remote, project: local } = await remoteAndLocal();
  const ask = async () => {
    const openai = new OpenAI({
      fetch: (await remote.agent("fixer")).fetch,
      apiKey: "unused",
      baseURL: "http://127.0.0.1:1/v1",
      maxRetries: 0,
    });
    return openai.chat.completions.create({
      model: "flat",
      max_tokens: 5000,
      messages: [{ role: "user", content: "Hi" }],
    });
  };
  await ask();
  await remote.revoke("fixer");
  await expect(ask()).rejects.toMatchObject({ cause: { code: "revoked" } });
  expect(await budgetOf(local)).toMatchObject({ spent: "0.06", state: "revoked" });
});

test("a wrong token is refused at once, and a pinned key is not the gateway's to choose", async () => {
  const { url, key, token } = await startBusyGateway();
  for (const wrong of [key, undefined, "two\nlines"]) {
    await expect(openRemoteProject(url, { token: wrong })).rejects.toThrow(/chio token --control/);
  }
  const suspicious = await openRemoteProject(url, { token, admitted: "0".repeat(64) });
  expect((await suspicious.history.receipts({ limit: 1 }))[0].describe()).toContain("not an admitted key");
});
