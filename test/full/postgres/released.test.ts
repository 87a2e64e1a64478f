import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { openPostgresStore } from "../../../src/ledger/postgres/store.js";
import {
  callInFlight,
  expectColumnsToMatch,
  expectWhole,
  ODD_ROWS,
  released,
  releasedProject,
  SCHEMAS,
} from "../../releases/released.js";
import { openTestStore, startCluster } from "../../support/postgres.js";

async function databaseOf(schema) {
  const database = await (await startCluster()).newDatabase();
  await database.sql(gunzipSync(readFileSync(released(schema, "postgres.sql.gz"))).toString());
  return database;
}

test.each(SCHEMAS)("a PostgreSQL ledger of schema %i opens whole", async (schema) => {
  await expectWhole(schema, releasedProject(schema), (await databaseOf(schema)).url, "postgres");
});

test("a migration fills in columns whatever text a row has, and then the release can take no hold", async () => {
  const database = await databaseOf(2);
  await database.sql(`SET search_path = chio; ${ODD_ROWS}`);
  await expectColumnsToMatch(await openTestStore(database.url));
  const takeHold = "INSERT INTO chio.holds (id, doc, lease) VALUES ('hold-next', '{}', 'lease-old')";
  await expect(database.sql(takeHold)).rejects.toThrow("a newer chio-spend has upgraded it; restart with that one");
});

test.each([1, 2])("schema %i is not upgraded under the release's calls", async (schema) => {
  const database = await databaseOf(schema);
  await database.sql(`SET search_path = chio; ${callInFlight()}`);
  await expect(openPostgresStore(database.url)).rejects.toThrow("an older chio-spend has calls in flight");
});
