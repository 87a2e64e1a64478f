import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findReceipt, newestReceipts } from "../../../src/ledger/history.js";
import { openPostgresStore } from "../../../src/ledger/postgres/store.js";
import { keys } from "../../../src/ledger/rows.js";
import { chio } from "../../support/cli.js";
import { temporaryFolder } from "../../support/folders.js";
import { completed, testLedger, USD } from "../../support/ledger.js";
import { modulesIn, TRACE_LOADS } from "../../support/loaded.js";
import { openTestStore, PASSWORD, sharedCluster, startCluster, startProxy, urlOf } from "../../support/postgres.js";

const cluster = sharedCluster();
const AGENTS = { a: { limit: USD } };
const ledgerAt = (url) => testLedger(() => openPostgresStore(url), AGENTS);
const ask = (reader, sql) => reader.query({ sql, params: [] });
const putting = (...ids) => ({ tables: [{ table: keys, put: ids.map((id) => ({ id })), deleted: [] }], log: [] });

/** Applies a fault to the next chunk that holds some text. */
function once(proxy, text, fault) {
  proxy.fault = (chunk) => {
    if (!chunk.includes(text)) return undefined;
    proxy.fault = () => undefined;
    return fault;
  };
}

test("nodes that start together on an empty database make one set of tables, in a schema of their own", async () => {
  const { url, sql } = await cluster.newDatabase();
  await sql("CREATE TABLE receipts (note TEXT)");
  const stores = await Promise.all(Array.from({ length: 8 }, () => openTestStore(url)));
  expect(new Set(await Promise.all(stores.map((store) => store.identity()))).size).toBe(1);
  expect(await ask(stores[7], "SELECT count(seq) AS count FROM receipts")).toEqual([{ count: 0 }]);
});

test("commits are durable and see the last one, whatever the database's defaults", async () => {
  const { url, name, sql } = await cluster.newDatabase();
  await sql(`ALTER ROLE chio IN DATABASE ${name} SET synchronous_commit = off`);
  await sql(`ALTER DATABASE ${name} SET default_transaction_isolation = 'repeatable read'`);
  const transaction = await (await openTestStore(`${url}?options=-csynchronous_commit=off`)).begin();
  expect(await ask(transaction, "SHOW synchronous_commit")).toEqual([{ synchronous_commit: "on" }]);
  expect(await ask(transaction, "SHOW transaction_isolation")).toEqual([{ transaction_isolation: "read committed" }]);
  expect(transaction.guarantee).toBe("single_node_atomic");
});

test("a command has one connection, on which a read waits for a transaction's end", async () => {
  const { url, name } = await cluster.newDatabase();
  const store = await openPostgresStore(url, true);
  onTestFinished(() => store.close());
  const readKeys = async () => (await ask(store, "SELECT id FROM keys")).map(({ id }) => id);

  const undone = await store.begin();
  await undone.write(putting("undone"));
  expect(await ask(undone, "SELECT id FROM keys")).toEqual([{ id: "undone" }]);
  const [during, next] = [readKeys(), store.begin()];
  await undone.rollback();
  expect(await during).toEqual([]);
  await (await next).commit(putting("kept"));
  expect(await readKeys()).toEqual(["kept"]);
  expect(await cluster.sql(`SELECT FROM pg_stat_activity WHERE datname = '${name}' AND usename = 'chio'`)).toHaveLength(
    1,
  );

  const failed = await store.begin();
  await expect(ask(failed, "SELECT nothing")).rejects.toThrow();
  await failed.rollback();
  await expect(ask(store, "SELECT nothing")).rejects.toThrow();
  expect(await readKeys()).toEqual(["kept"]);
});

test("a command on PostgreSQL loads neither SQLite nor fetch", async () => {
  const folder = temporaryFolder();
  const { url } = await cluster.newDatabase();
  writeFileSync(join(folder, "chio.yaml"), `store: ${url}\nagents: { a: { budget: USD 1 } }\n`);
  const NODE_OPTIONS = `${TRACE_LOADS.NODE_OPTIONS} --import=data:text/javascript,Response=function(){process.exit(9)}`;
  const { code, stderr } = await chio(folder, ["status"], { env: { ...TRACE_LOADS, NODE_OPTIONS } });
  expect([code, modulesIn(stderr).filter((path) => path.includes("better-sqlite3"))]).toEqual([0, []]);
});

test("a command finds its database without parsing the config again, unless only parsing gives the login", async () => {
  const { url } = await cluster.newDatabase();
  const escaped = url.replace(PASSWORD, `\\x${PASSWORD.charCodeAt(0).toString(16)}${PASSWORD.slice(1)}`);
  expect(escaped).not.toBe(url);
  const folder = temporaryFolder();
  const env = { ...TRACE_LOADS, CHIO_STORE: url };
  for (const [store, isParsed] of [
    [url, false],
    ["${CHIO_STORE}", false],
    [escaped, true],
  ]) {
    writeFileSync(join(folder, "chio.yaml"), `store: "${store}"\nagents: { a: { budget: USD 1 } }\n`);
    await chio(folder, ["apply"], { env });
    const { code, stderr } = await chio(folder, ["status"], { env });
    expect([code, modulesIn(stderr).some((path) => path.startsWith("node_modules/yaml/"))]).toEqual([0, isParsed]);
  }
});

test("a server that does not sync commits nothing", async () => {
  const unsafe = await startCluster();
  const books = await ledgerAt((await unsafe.newDatabase()).url);
  await unsafe.configure("fsync", "off");
  await expect(books.hold("a", 1)).rejects.toThrow(/fsync off/);
});

test("a database that cannot be used is refused with the cause", async () => {
  const [later, readOnly] = [await cluster.newDatabase(), await cluster.newDatabase()];
  await openTestStore(later.url);
  await later.sql("UPDATE chio.store_facts SET value = '999'");
  await readOnly.sql(`ALTER DATABASE ${readOnly.name} SET default_transaction_read_only = on`);
  const latin = await cluster.newDatabase("TEMPLATE template0 ENCODING 'LATIN1'");
  await expect(openPostgresStore(later.url)).rejects.toThrow(/version 999 .* upgrade chio-spend/);
  await expect(openPostgresStore(readOnly.url)).rejects.toThrow(/read-only/);
  await expect(openPostgresStore(latin.url)).rejects.toThrow(/LATIN1/);
  await expect(openPostgresStore(latin.url.replace(PASSWORD, "wrong"))).rejects.toThrow(/authentication failed/);
  await expect(openPostgresStore(latin.url.replace(PASSWORD, ""))).rejects.toThrow(/asks for a password/);
});

test("text that PostgreSQL cannot store comes back as it was, and distinct ids stay distinct", async () => {
  const store = await openTestStore((await cluster.newDatabase()).url);
  const ids = ["a\0", "a\x010000", "a\ud800", "a\udc00", "a\ufffd", "a😀", "NULL", `'"\\{,}?`, "\\u0000"];
  await (await store.begin()).commit(putting(...ids));
  expect((await store.read([[keys, ids]]))[0].map(({ id }) => id).sort()).toEqual(ids.toSorted());
  for (const id of ids) {
    expect(await store.query({ sql: "SELECT id FROM keys WHERE id <> '?' AND id = ?", params: [id] })).toEqual([
      { id },
    ]);
  }
});

test("a NUL in one call's model and request id fails no call of its batch", async () => {
  const books = await ledgerAt((await cluster.newDatabase()).url);
  const odd = { request: { tool: "m\0", requestId: "r\0" } };
  const holdIds = await Promise.all([books.hold("a", 5, odd), books.hold("a", 5)]);
  const [receipt] = await Promise.all(holdIds.map((holdId) => books.close(holdId, completed(5))));
  expect(receipt).toMatchObject({ tool_name: "m\0", metadata: { receipt_context: { request_id: "r\0" } } });
  expect((await books.ask("a", 5, odd)).refusal.code).toBe("duplicate_request");

  expect(JSON.parse((await findReceipt(books.ledger, receipt.id.slice(0, 12))).json)).toEqual(receipt);
  const listed = [];
  for await (const { json } of newestReceipts(books.ledger, { agent: "a", outcome: "allow", since: 1 }))
    listed.push(json);
  expect(listed.map((json) => JSON.parse(json).tool_name)).toEqual(["m", "m\0"]);
});

test.each([
  ["lose the answer", "0.30"],
  ["lose the request", "0.00"],
])("a close that is repeated after the line fails charges once (%s)", async (fault, spentMeanwhile) => {
  const proxy = await startProxy(cluster);
  const books = await ledgerAt(urlOf((await cluster.newDatabase()).name, proxy));
  const holdId = await books.hold("a", USD);
  once(proxy, "COMMIT\0", fault);
  await expect(books.close(holdId, completed(0.3 * USD))).rejects.toMatchObject({ code: "store_unavailable" });
  expect((await books.budget("a")).spent).toBe(spentMeanwhile);
  const receipt = await books.close(holdId, completed(0.3 * USD));
  expect(await books.budget("a")).toMatchObject({ spent: "0.30", held: "0.00" });
  expect((await books.receipts()).filter(({ decision }) => decision)).toEqual([receipt]);
});

test("a paused gateway loses the lock, and cannot commit when it wakes", async () => {
  const { url } = await cluster.newDatabase();
  const [paused, other] = [await openTestStore(url), await openTestStore(url)];
  const stale = await paused.begin();
  await (await other.begin().catch(() => other.begin())).commit(putting("other"));
  await expect(stale.commit(putting("stale"))).rejects.toThrow();
  await (await paused.begin()).commit(putting("woken"));
  expect(await ask(other, "SELECT id FROM keys ORDER BY id")).toEqual([{ id: "other" }, { id: "woken" }]);
});

test("a gateway that is cut off halfway through a statement loses the lock, and gives up by itself", async () => {
  const { url, name } = await cluster.newDatabase();
  const proxy = await startProxy(cluster);
  const [cutOff, other] = [await openTestStore(urlOf(name, proxy)), await openTestStore(url)];
  const transaction = await cutOff.begin();
  // Only the first message gets through, which is enough to stop the server's timer for an idle transaction.
  proxy.fault = (chunk) => 1 + chunk.readInt32BE(1);
  const committing = expect(transaction.commit(putting("lost"))).rejects.toThrow(/did not answer/);
  await expect(other.begin()).rejects.toThrow(/keeping its write lock/);
  await (await other.begin()).commit(putting("other"));
  await committing;

  proxy.fault = () => undefined;
  await (await cutOff.begin()).commit(putting("healed"));
  expect(await ask(other, "SELECT id FROM keys ORDER BY id")).toEqual([{ id: "healed" }, { id: "other" }]);
});

test("a clone has another identity, and a running store does not follow its address to one", async () => {
  const original = await cluster.newDatabase();
  const first = await openTestStore(original.url);
  const identity = await first.identity();
  await first.close();
  const clone = await cluster.newDatabase(`TEMPLATE ${original.name}`);
  const again = await openTestStore(original.url);
  expect(await again.identity()).toBe(identity);

  await cluster.sql(`DROP DATABASE ${original.name} WITH (FORCE)`);
  await cluster.sql(`ALTER DATABASE ${clone.name} RENAME TO ${original.name}`);
  await expect(again.begin()).rejects.toThrow(/leads to another database/);
  expect(await (await openTestStore(original.url)).identity()).not.toBe(identity);
});
