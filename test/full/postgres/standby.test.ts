import { expect, onTestFinished, test, vi } from "vitest";
import { openPostgresStore } from "../../../src/ledger/postgres/store.js";
import { completed, testLedger, USD } from "../../support/ledger.js";
import { openTestStore, PATIENCE, startReplicatedPair, urlOf } from "../../support/postgres.js";

vi.setConfig({ testTimeout: 90_000 });

const ledgerAt = (url) => testLedger(() => openPostgresStore(url), { a: { limit: USD } });
const levelOf = (receipt) => receipt.metadata.budget_authority.guarantee_level;
const NOTHING = { tables: [], log: [] };

test("with the standby gone nothing is admitted, and once it is given up no receipt claims ha_linearizable", async () => {
  const { primary, standby, url } = await startReplicatedPair();
  const books = await ledgerAt(url);
  expect(levelOf(await books.spend("a", 1))).toBe("ha_linearizable");
  const earlier = await books.hold("a", 1);
  const before = await books.receipts();

  await standby.crash();
  await primary.awaitStandby(0);
  await expect(books.hold("a", 1)).rejects.toThrow(/no synchronous standby is connected/);
  await expect(books.close(earlier, completed(1))).rejects.toThrow(/no synchronous standby is connected/);
  expect(await books.receipts()).toEqual(before);

  await primary.configure("synchronous_standby_names", "");
  expect(levelOf(await books.spend("a", 1))).toBe("single_node_atomic");
  expect(levelOf(await books.close(earlier, completed(1)))).toBe("single_node_atomic");

  await standby.start();
  await primary.configure("synchronous_standby_names", "*");
  await primary.awaitStandby();
  expect(levelOf(await books.spend("a", 1))).toBe("ha_linearizable");
});

test("only a synchronous standby that the role can see counts, and a standby alone is refused", async () => {
  const { primary, standby, name, url } = await startReplicatedPair();
  const books = await ledgerAt(urlOf(name, standby, primary));
  await expect(openPostgresStore(urlOf(name, standby))).rejects.toThrow(/is a standby/);

  await primary.sql("REVOKE pg_read_all_stats FROM chio");
  expect(levelOf(await books.spend("a", 1))).toBe("single_node_atomic");
  await primary.sql("GRANT pg_read_all_stats TO chio");
  await primary.configure("synchronous_standby_names", "");
  expect(levelOf(await (await ledgerAt(url)).spend("a", 1))).toBe("single_node_atomic");
});

test.each([
  ["is cancelled", (primary, pid) => primary.sql(`SELECT pg_cancel_backend(${pid})`)],
  ["is released by clearing the setting", (primary) => primary.configure("synchronous_standby_names", "")],
  ["times out", () => {}],
])("a commit whose wait for a frozen standby %s admits nothing", async (_, endWait) => {
  const { primary, standby, url } = await startReplicatedPair();
  const books = await ledgerAt(url);
  const [{ pid: receiver }] = await standby.sql("SELECT pid FROM pg_stat_wal_receiver");
  process.kill(receiver, "SIGSTOP");
  onTestFinished(() => void process.kill(receiver, "SIGCONT"));

  const refused = expect(books.hold("a", USD)).rejects.toMatchObject({ code: "store_unavailable" });
  const waiter = async () => (await primary.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"))[0];
  await endWait(primary, (await vi.waitUntil(waiter, PATIENCE)).pid);
  await refused;
});

test("a transaction that writes nothing still needs the standby, since it may have read what the standby lacks", async () => {
  const { primary, standby, url } = await startReplicatedPair();
  const transaction = await (await openTestStore(url)).begin();
  await standby.crash();
  await primary.configure("synchronous_standby_names", "");
  await expect(transaction.commit(NOTHING)).rejects.toThrow(/no synchronous standby confirmed/);
});
