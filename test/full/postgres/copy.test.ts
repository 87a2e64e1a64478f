import { appendFileSync, copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { moveToPostgres } from "../../../src/ledger/copy/copy.js";
import { openPostgresStore } from "../../../src/ledger/postgres/store.js";
import { openSqliteStore } from "../../../src/ledger/sqlite/store.js";
import { chio } from "../../support/cli.js";
import { temporaryFolder, writeConfig } from "../../support/folders.js";
import { chat, ENV, startTestGateway } from "../../support/gateway.js";
import { testLedger, USD } from "../../support/ledger.js";
import { openTestStore, PASSWORD, sharedCluster, startProxy, urlOf } from "../../support/postgres.js";

const cluster = sharedCluster();
const AGENTS = { a: { limit: USD } };

async function usedSource(calls = 3) {
  const path = join(temporaryFolder(), "ledger.db");
  const books = await testLedger(() => openSqliteStore(path), AGENTS);
  await Promise.all(Array.from({ length: calls }, () => books.spend("a", 100)));
  const odd = { request: { tool: "m\0", requestId: "r\0" } };
  await books.close(await books.hold("a", 5, odd), { kind: "unknown", reason: "lost" });
  return { path, books, odd };
}

const stateOf = async (books) => [await books.budget("a"), await books.receipts()];
const isLive = (opening) =>
  opening
    .then(async (store) => {
      try {
        await (await store.begin()).rollback();
        return (await store.query({ sql: "SELECT id FROM head", params: [] })).length > 0;
      } finally {
        await store.close();
      }
    })
    .catch(() => false);

test("a ledger moves whole, and a process that still has the source open can use it no more", async () => {
  const { path, books, odd } = await usedSource(1100);
  const before = await stateOf(books);
  const { url } = await cluster.newDatabase();
  expect((await moveToPostgres(path, url)).receipts).toBe(before[1].length);

  const moved = await testLedger(() => openPostgresStore(url), AGENTS);
  expect(await stateOf(moved)).toEqual(before);
  expect((await moved.ask("a", 5, odd)).refusal.code).toBe("duplicate_request");
  await expect(books.hold("a", 1)).rejects.toThrow(/was moved to postgres:\/\/127/);
  await expect(books.budget("a")).rejects.toThrow(/was moved/);
  await expect(moveToPostgres(path, (await cluster.newDatabase()).url)).rejects.toThrow(/already moved/);
  expect([path, `${path}-wal`].map((file) => readFileSync(file, "latin1")).join()).not.toContain(PASSWORD);
});

test.each([
  [1, "lose the request", [true, false]],
  [1, "lose the answer", [true, false]],
  [2, "lose the request", [false, false]],
  [2, "lose the answer", [false, true]],
])(
  "an interruption at commit %i (%s) leaves at most one live ledger, and a second run finishes",
  async (at, fault, live) => {
    const { path, books } = await usedSource();
    const { url, name } = await cluster.newDatabase();
    await openTestStore(url);
    const proxy = await startProxy(cluster);
    let commits = 0;
    proxy.fault = (chunk) => (chunk.includes("COMMIT\0") && ++commits === at ? fault : undefined);
    let expected = await stateOf(books);
    await expect(moveToPostgres(path, urlOf(name, proxy))).rejects.toThrow();
    const liveness = async () => [await isLive(openSqliteStore(path)), await isLive(openPostgresStore(url))];
    expect(await liveness()).toEqual(live);

    if (live[0]) expected = await books.spend("a", 7).then(() => stateOf(books));
    await moveToPostgres(path, url);
    expect(await liveness()).toEqual([false, true]);
    expect(await stateOf(await testLedger(() => openPostgresStore(url), AGENTS))).toEqual(expected);
  },
);

test("a copy that is refused or fails its check leaves the source live", async () => {
  const { path, books } = await usedSource();
  const [taken, faulty] = [await cluster.newDatabase(), await cluster.newDatabase()];
  await testLedger(() => openPostgresStore(taken.url), AGENTS);
  await expect(moveToPostgres(path, taken.url)).rejects.toThrow(/already holds a ledger/);

  await openTestStore(faulty.url);
  await faulty.sql(`CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.spent := 1; RETURN NEW; END';
    CREATE TRIGGER spoil BEFORE INSERT ON chio.receipts FOR EACH ROW WHEN (NEW.seq = 2) EXECUTE FUNCTION spoil()`);
  await expect(moveToPostgres(path, faulty.url)).rejects.toThrow(/table receipts differs/);
  new Database(path).exec("CREATE TABLE novel (id TEXT)").close();
  await expect(moveToPostgres(path, (await cluster.newDatabase()).url)).rejects.toThrow(/"novel" does not exist/);

  await books.hold("a", 1);
  await expect(moveToPostgres(path, faulty.url)).rejects.toThrow(/calls are in flight/);
});

test("a database that has been emptied behind the same URL starts no new ledger", async () => {
  const { url, sql } = await cluster.newDatabase();
  const folder = writeConfig({ store: url, agents: { a: { budget: "USD 1" } } });
  expect((await chio(folder, ["status"])).code).toBe(0);
  await sql("DROP SCHEMA chio CASCADE");
  for (const command of ["status", "apply", "serve"]) {
    expect(await chio(folder, [command])).toMatchObject({ code: 2, stderr: expect.stringContaining("is gone") });
  }
});

test("an operator moves a project, backs it up from PostgreSQL and restores it", async () => {
  const gateway = await startTestGateway();
  const { folder, settings } = gateway;
  expect((await chat(gateway)).status).toBe(200);
  const outputs = [];
  const env = { ...ENV, CHIO_STORE: (await cluster.newDatabase()).url };
  const run = (...args) => chio(folder, args, { env }).then((result) => outputs.push(result) && result);
  const state = async () => [(await run("status", "--json")).stdout, (await run("receipt", "export")).stdout];
  const before = await state();

  writeConfig({ ...settings, store: "${CHIO_STORE}" }, folder);
  const stderr = expect.stringContaining("run chio store copy");
  expect(await run("apply")).toMatchObject({ code: 2, stderr });
  expect(await run("status")).toMatchObject({ code: 0, stderr });
  expect(await run("backup", "saved.db")).toMatchObject({ code: 1, stderr: expect.stringContaining("it is empty") });
  expect(await run("store", "copy")).toMatchObject({ code: 0, stdout: expect.stringContaining("is retired") });
  expect([(await chat(gateway)).status, gateway.provider.requests.length]).toEqual([503, 1]);
  expect(await state()).toEqual(before);

  expect((await run("backup", "saved.db")).code).toBe(0);
  copyFileSync(join(folder, "saved.db"), join(folder, "restored.db"));
  env.CHIO_STORE = (await cluster.newDatabase()).url;
  const wayForward = expect.stringMatching(/name that again.*chio backup FILE.*chio store copy --from FILE/);
  for (const command of [["status"], ["serve"], ["store", "copy"]]) {
    expect(await run(...command)).toMatchObject({ code: 2, stderr: wayForward });
  }
  expect((await run("store", "copy", "${CHIO_STORE}", "--from", "restored.db")).code).toBe(0);
  expect(await state()).toEqual(before);

  appendFileSync(join(folder, "chio.yaml"), "\n}} a typo");
  expect(await run("freeze")).toMatchObject({ code: 0, stderr: expect.stringContaining("has a mistake") });
  expect((await run("backup", "later.db")).code).toBe(0);
  writeConfig(settings, folder);
  expect(await run("status")).toMatchObject({ code: 1, stderr: expect.stringMatching(/^chio: .* was moved to .*\n$/) });
  writeConfig({ ...settings, store: "fresh.db" }, folder);
  expect([(await run("serve")).code, existsSync(join(folder, "fresh.db"))]).toEqual([2, false]);
  expect(JSON.stringify(outputs) + readFileSync(join(folder, ".chio/config-summary.json"))).not.toContain(PASSWORD);
}, 90_000);
