import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { test } from "vitest";
import { expectWhole, released, releasedProject } from "../../releases/released.js";
import { startCluster } from "../../support/postgres.js";

test("a PostgreSQL ledger of schema 1 opens whole", async () => {
  const database = await (await startCluster()).newDatabase();
  await database.sql(gunzipSync(readFileSync(released("postgres.sql.gz"))).toString());
  await expectWhole(releasedProject(), database.url, "postgres");
});
