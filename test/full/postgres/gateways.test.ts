import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { isAuthoritativeSpendReceipt } from "../../../src/receipts/index.js";
import { chio, serve } from "../../support/cli.js";
import { writeConfig } from "../../support/folders.js";
import { budgetOf, chat, configFor, ENV, gate, openTestProject, simulatedProvider } from "../../support/gateway.js";
import { statusOf } from "../../support/http.js";
import { PASSWORD, PATIENCE, startCluster, startProxy, startReplicatedPair, urlOf } from "../../support/postgres.js";

vi.setConfig({ testTimeout: 120_000 });

const WHOLE_CAP = { usage: { input: 5, output: 10_000 } };
const levelOf = (receipt) => receipt.metadata.budget_authority.guarantee_level;

/** Real `chio serve` processes that share only the database and the signing key, as on separate machines. */
async function gateways(count, store, answer, budget = "USD 2.00") {
  const provider = await simulatedProvider({ answer });
  const config = configFor(provider.url, { store, agents: { fixer: { budget } } });
  const folder = writeConfig(config);
  const project = await openTestProject(folder);
  const key = await project.token("fixer");
  const start = async () => {
    const machine = writeConfig(config);
    mkdirSync(join(machine, ".chio"));
    copyFileSync(join(folder, ".chio/kernel.key"), join(machine, ".chio/kernel.key"));
    return { ...(await serve(machine, { env: ENV })), key, machine };
  };
  return { provider, project, config, running: await Promise.all(Array.from({ length: count }, start)) };
}

/** Clients that call until the budget refuses them. */
function race(running) {
  const statuses = [];
  const client = async (_, index) => {
    for (let call = 0; call < 1000; call++) {
      const status = await chat(running[index % running.length]).then(statusOf);
      statuses.push(status);
      if (status === 402) return;
      if (status !== 200) await sleep(100);
    }
  };
  return { statuses, finished: Promise.all(Array.from({ length: 18 }, client)) };
}

async function expectExactlyTheBudget({ provider, project, running }, calls) {
  // If the outage outlasted a lease, a hold that was never used counted as unknown until its gateway said so.
  await vi.waitUntil(async () => (await budgetOf(project)).held === "0.00", PATIENCE);
  await race(running).finished;
  expect(provider.requests).toHaveLength(calls);
  const whole = { spent: (calls / 10).toFixed(2), held: "0.00", available: "0.00" };
  expect(await budgetOf(project)).toMatchObject(whole);
}

test("three gateways racing on one budget serve exactly the budget, through a crash and restart", async () => {
  const cluster = await startCluster();
  const set = await gateways(3, (await cluster.newDatabase()).url, () => WHOLE_CAP, "USD 40");
  const { statuses, finished } = race(set.running);
  await vi.waitUntil(() => set.provider.requests.length >= 100, { ...PATIENCE, interval: 2 });
  await cluster.crash();
  expect(set.provider.requests.length).toBeLessThan(400);
  expect(await chat(set.running[0]).then(statusOf)).toBe(503);
  await cluster.start();
  await finished;

  await expectExactlyTheBudget(set, 400);
  expect(statuses.filter((status) => status === 402)).toHaveLength(18);
  for (const { machine, output } of set.running) {
    const files = readdirSync(join(machine, ".chio")).map((file) => readFileSync(join(machine, ".chio", file), "utf8"));
    expect([...files, output.stdout, output.stderr].join()).not.toContain(PASSWORD);
  }
});

test("at ha_linearizable, killing the primary and promoting the standby loses no hold", async () => {
  const { primary, standby, name, url } = await startReplicatedPair();
  // Every call from the 50th on is held at the provider, until the primary is dead.
  const answers = gate();
  let served = 0;
  const answer = () => (++served < 50 ? WHOLE_CAP : answers.opened.then(() => WHOLE_CAP));
  const set = await gateways(3, url, answer, "USD 10");
  const { finished } = race(set.running);
  await vi.waitUntil(() => served >= 55, { ...PATIENCE, interval: 2 });
  const before = await set.project.history.receipts({ outcome: "allow" });
  await primary.crash();
  const servedByPrimary = served;

  await standby.sql("SELECT pg_promote()");
  const [{ covered }] = await standby.sql("SELECT sum(spent + open + kept) AS covered FROM chio.slots", name);
  expect(Number(covered)).toBeGreaterThanOrEqual(servedByPrimary * 100_000);
  answers.open();
  await finished;

  await expectExactlyTheBudget(set, 100);
  const after = await set.project.history.receipts({ outcome: "allow" });
  expect(after).toEqual(expect.arrayContaining(before));
  expect(new Set(before.map(levelOf))).toEqual(new Set(["ha_linearizable"]));
  // No receipt that was signed after the promotion, for the 50th call or a later one, has a standby behind it.
  expect(after.filter((receipt) => levelOf(receipt) === "ha_linearizable").length).toBeLessThan(50);
  expect(after.every((receipt) => isAuthoritativeSpendReceipt(receipt, set.project.publicKey))).toBe(true);
});

test("when a commit's answer is lost, a hold is not left behind and a close is not repeated", async () => {
  const cluster = await startCluster();
  const proxy = await startProxy(cluster);
  const { provider, project, running } = await gateways(
    1,
    urlOf((await cluster.newDatabase()).name, proxy),
    () => WHOLE_CAP,
  );
  let losses = 0;
  const loseAnswerTo = (text) => {
    proxy.fault = (chunk) => {
      if (!chunk.includes(text) || !chunk.includes("COMMIT\0")) return undefined;
      proxy.fault = () => undefined;
      losses++;
      return "lose the answer";
    };
  };

  loseAnswerTo('"state":"open"');
  expect([await chat(running[0]).then(statusOf), provider.requests.length]).toEqual([503, 0]);
  loseAnswerTo("allow");
  const reply = await chat(running[0]);
  expect([reply.status, provider.requests.length, losses]).toEqual([200, 1, 2]);
  expect(await budgetOf(project)).toMatchObject({ spent: "0.10", held: "0.00" });
  const receipts = await project.history.receipts({ agent: "fixer" });
  expect(receipts.map(({ decision }) => decision.verdict)).toEqual(["allow", "cancelled"]);
  expect(receipts[0].id).toBe(reply.headers.get("chio-receipt-id"));
});

test("a call that waits on one gateway goes ahead when another frees the money", async () => {
  const cluster = await startCluster();
  const first = gate();
  const answer = () => first.opened.then(() => ({ usage: { input: 5, output: 10 } }));
  const { provider, running, config } = await gateways(2, (await cluster.newDatabase()).url, answer, "USD 0.15");
  const calls = [chat(running[0])];
  await vi.waitUntil(() => provider.requests.length === 1, PATIENCE);
  calls.push(chat(running[1]));
  await sleep(300);
  expect(provider.requests).toHaveLength(1);
  first.open();
  expect(await Promise.all(calls.map((call) => call.then(statusOf)))).toEqual([200, 200]);

  const withoutKey = await chio(writeConfig(config), ["status"]);
  expect(withoutKey).toMatchObject({ code: 2, stderr: expect.stringContaining("copy it from another gateway") });
});
