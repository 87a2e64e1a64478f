import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { openSqliteStore } from "../../src/ledger/sqlite/store.js";
import { temporaryFolder } from "../support/folders.js";
import { newSqliteStore } from "../support/ledger.js";
import { ledgerContract } from "./contract.js";

ledgerContract(newSqliteStore);

test("commits are synced to a write-ahead log that only the owner can read", async () => {
  const path = join(temporaryFolder(), "ledger.db");
  const store = await openSqliteStore(path);
  const transaction = await store.begin();
  const pragma = async (name) => (await transaction.query({ sql: `PRAGMA ${name}`, params: [] }))[0][name];
  expect([await pragma("journal_mode"), await pragma("synchronous")]).toEqual(["wal", 2]);
  expect([path, `${path}-wal`].map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
  await transaction.rollback();
  await store.close();
});

test("a ledger from a later version, or a file that is no ledger, is refused and left alone", async () => {
  const path = join(temporaryFolder(), "ledger.db");
  await (await openSqliteStore(path)).close();
  const database = new Database(path);
  database.pragma("user_version = 999");
  await expect(openSqliteStore(path)).rejects.toThrow(/version 999 .* upgrade chio-spend/);
  expect(database.pragma("user_version", { simple: true })).toBe(999);
  database.close();

  writeFileSync(`${path}.txt`, "notes ".repeat(1000));
  await expect(openSqliteStore(`${path}.txt`)).rejects.toThrow(/not a database/);
  expect(statSync(`${path}.txt`).size).toBe(6000);
});
