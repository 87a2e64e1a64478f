import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { openSqliteStore } from "../../src/ledger/sqlite/store.js";
import {
  callInFlight,
  expectColumnsToMatch,
  expectWhole,
  ODD_ROWS,
  released,
  releasedProject,
  SCHEMAS,
} from "./released.js";

function ledgerOf(schema, folder = releasedProject(schema)) {
  const path = join(folder, ".chio", "ledger.db");
  writeFileSync(path, gunzipSync(readFileSync(released(schema, "sqlite.db.gz"))));
  return path;
}

test.each(SCHEMAS)("a SQLite ledger of schema %i opens whole", async (schema) => {
  const folder = releasedProject(schema);
  ledgerOf(schema, folder);
  await expectWhole(schema, folder, ".chio/ledger.db", "sqlite");
});

test("a migration fills in columns whatever text a row has", async () => {
  const path = ledgerOf(2);
  new Database(path).exec(ODD_ROWS).close();
  const store = await openSqliteStore(path);
  await expectColumnsToMatch(store);
  await store.close();
});

test.each([
  [1, "owner", "no column named owner"],
  [2, "lease", "a newer chio-spend has upgraded it; restart with that one"],
])(
  "schema %i is not upgraded under the release's calls, and then the release can take no hold",
  async (schema, column, error) => {
    const path = ledgerOf(schema);
    const release = new Database(path).exec(callInFlight());
    const takeHold = release.prepare(`INSERT INTO holds (id, doc, ${column}) VALUES ('hold-next', '{}', 'lease-old')`);
    await expect(openSqliteStore(path)).rejects.toThrow("an older chio-spend has calls in flight");
    expect(release.pragma("user_version", { simple: true })).toBe(schema);

    release.exec("DELETE FROM holds WHERE id = 'hold-old'");
    await (await openSqliteStore(path)).close();
    expect(() => takeHold.run()).toThrow(error);
    release.close();
  },
);
