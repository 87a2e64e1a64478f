import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test, vi } from "vitest";
import { parseMoney } from "../../src/core/money.js";
import { isAuthoritativeSpendReceipt } from "../../src/receipts/index.js";
import { serve } from "../support/cli.js";
import { writeConfig } from "../support/folders.js";
import {
  budgetOf,
  chat,
  configFor,
  ENV,
  gate,
  openTestProject,
  PROVIDER_KEY,
  simulatedProvider,
} from "../support/gateway.js";
import { statusOf } from "../support/http.js";

const WHOLE_CAP = { usage: { input: 5, output: 10_000 } };

/** Real `chio serve` processes on one ledger. */
async function gateways(count, answer, budget = "USD 2.00") {
  const provider = await simulatedProvider({ answer });
  const folder = writeConfig(configFor(provider.url, { agents: { fixer: { budget } } }));
  const running = await Promise.all(Array.from({ length: count }, () => serve(folder, { env: ENV })));
  const project = await openTestProject(folder);
  const key = await project.token("fixer");
  return { provider, folder, project, key, running: running.map((it) => ({ ...it, key })) };
}

test.each([1, 2])(
  "of 200 calls at USD 0.10 on USD 2.00, exactly 20 reach the provider (%i gateways)",
  async (count) => {
    const { provider, project, running } = await gateways(count, () => WHOLE_CAP);
    const statuses = await Promise.all(
      Array.from({ length: 200 }, (_, call) => chat(running[call % count]).then(statusOf)),
    );
    expect(provider.requests).toHaveLength(20);
    expect(statuses.sort()).toEqual([...Array(20).fill(200), ...Array(180).fill(402)]);
    expect(await budgetOf(project)).toMatchObject({ spent: "2.00", held: "0.00", available: "0.00" });
    const receipts = await project.history.receipts({ agent: "fixer" });
    expect(receipts).toHaveLength(200);
    expect(receipts.filter((receipt) => isAuthoritativeSpendReceipt(receipt, project.publicKey))).toHaveLength(20);
  },
);

test("after kill -9 under load, all that was served is spent or held, and nothing is sent again", async () => {
  // One call in forty is never answered, so that some are surely in flight at the kill.
  const answer = ({ raw }) => (raw.includes('"secret prompt 39"') ? new Promise(() => {}) : WHOLE_CAP);
  const { provider, folder, project, key, running } = await gateways(1, answer, "USD 1000");
  const call = (gateway, id) =>
    chat(
      gateway,
      { user: id, messages: [{ role: "user", content: `secret prompt ${id % 40}` }] },
      { headers: { "idempotency-key": id } },
    );
  let sent = 0;
  const answered = [];
  const clients = Array.from({ length: 16 }, async () => {
    while (sent < 5000) answered.push((await call(running[0], String(sent++))).headers.get("chio-receipt-id"));
  });
  await vi.waitUntil(() => provider.requests.length > 200, { timeout: 20_000, interval: 5 });
  running[0].child.kill("SIGKILL");
  await Promise.allSettled([...clients, running[0].exited]);

  const restarted = { ...(await serve(folder, { env: ENV })), key };
  const served = provider.requests.map(({ body }) => body.user);
  const { spent, held } = await budgetOf(project);
  expect(parseMoney(`$${spent}`) + parseMoney(`$${held}`)).toBeGreaterThanOrEqual(served.length * 100_000);
  const stored = (await project.history.receipts({ outcome: "allow" })).map(({ id }) => id);
  expect(stored).toEqual(expect.arrayContaining(answered));

  const repeats = await Promise.all(served.map((id) => call(restarted, id).then(statusOf)));
  expect(new Set(repeats)).toEqual(new Set([400]));
  expect(provider.requests).toHaveLength(served.length);

  const incomplete = () => project.history.receipts({ outcome: "incomplete" });
  await vi.waitUntil(async () => (await incomplete()).length > 0, { timeout: 15_000, interval: 200 });
  expect((await project.holds()).map(({ state }) => state)).toEqual((await incomplete()).map(() => "unknown"));
  expect(await budgetOf(project)).toMatchObject({ spent, held });

  const files = readdirSync(join(folder, ".chio")).map((file) => readFileSync(join(folder, ".chio", file), "latin1"));
  const written = [...files, ...Object.values(running[0].output), ...Object.values(restarted.output)].join();
  for (const secret of [PROVIDER_KEY, key, "secret prompt"]) expect(written.includes(secret)).toBe(false);
}, 60_000);

test("a shutdown finishes the calls in flight", async () => {
  const answer = gate();
  const { provider, project, running } = await gateways(1, () => answer.opened.then(() => WHOLE_CAP));
  const [{ child, output, exited }] = running;
  const calls = [chat(running[0]), chat(running[0], { stream: true })].map((call) =>
    call.then((reply) => reply.text()),
  );
  await vi.waitUntil(() => provider.requests.length === 2, 10_000);
  child.kill("SIGTERM");
  await vi.waitUntil(() => output.stderr.includes("finishing"), 10_000);
  answer.open();
  expect(await Promise.all(calls)).toEqual([expect.stringContaining('"usage"'), expect.stringContaining("[DONE]")]);
  expect((await exited).code).toBe(0);
  expect(await budgetOf(project)).toMatchObject({ spent: "0.20", held: "0.00" });
});

test("a second signal breaks calls off, and their holds are kept as unknown", async () => {
  const { provider, project, running } = await gateways(1, () => new Promise(() => {}));
  const call = chat(running[0]);
  await vi.waitUntil(() => provider.requests.length === 1, 10_000);
  const signals = setInterval(() => running[0].child.kill("SIGTERM"), 300);
  const { status } = await call.finally(() => clearInterval(signals));
  expect([status, (await running[0].exited).code]).toEqual([502, 0]);
  expect(await project.holds()).toMatchObject([{ state: "unknown", amount: "0.10" }]);
});

test("while the store cannot be written nothing is dispatched, and afterwards calls resume", async () => {
  const { provider, folder, project, running } = await gateways(1, () => WHOLE_CAP);
  const lock = new Database(join(folder, ".chio", "ledger.db"));
  lock.exec("BEGIN IMMEDIATE");
  const refused = await chat(running[0]);
  expect([refused.status, provider.requests.length]).toEqual([503, 0]);
  expect((await refused.json()).error.message).toMatch(/ledger is unavailable.*Nothing was sent/);
  lock.close();
  expect((await chat(running[0])).status).toBe(200);
  expect(await budgetOf(project)).toMatchObject({ spent: "0.10", held: "0.00" });
});
