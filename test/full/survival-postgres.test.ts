import { expect, test } from "vitest";
import { openPostgresStore } from "../../src/ledger/postgres/store.js";
import { chosenSeeds, simulate } from "../simulation/simulate.js";
import { newSqliteStore } from "../support/ledger.js";
import { sharedCluster } from "../support/postgres.js";

const { first, count } = chosenSeeds(15);
const seeds = Array.from({ length: count }, (_, index) => first + index);
const cluster = sharedCluster();

async function newPostgresStore() {
  const { url } = await cluster.newDatabase();
  return () => openPostgresStore(url);
}

test.each(seeds)(
  "seed %i agrees with the model on PostgreSQL, and signs the same receipts as on SQLite",
  async (seed) => {
    expect(await simulate(newPostgresStore, seed)).toEqual(await simulate(newSqliteStore, seed));
  },
);
