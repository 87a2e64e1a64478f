import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { test } from "vitest";
import { expectWhole, released, releasedProject } from "./released.js";

test("a SQLite ledger of schema 1 opens whole", async () => {
  const folder = releasedProject();
  writeFileSync(join(folder, ".chio", "ledger.db"), gunzipSync(readFileSync(released("sqlite.db.gz"))));
  await expectWhole(folder, ".chio/ledger.db", "sqlite");
});
