import { expect, test } from "vitest";
import { openPostgresStore } from "../../src/ledger/postgres/store.js";
import { simulate } from "../simulation/simulate.js";
import { newSqliteStore } from "../support/ledger.js";
import { sharedCluster } from "../support/postgres.js";

const { SEED, SEEDS = SEED ? 1 : 15 } = process.env;
const seeds = Array.from({ length: Number(SEEDS) }, (_, index) => Number(SEED ?? 1) + index);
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
