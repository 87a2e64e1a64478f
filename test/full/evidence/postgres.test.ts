import { vi } from "vitest";
import { openPostgresStore } from "../../../src/ledger/postgres/store.js";
import { logContract } from "../../evidence/log-contract.js";
import { sharedCluster } from "../../support/postgres.js";

vi.setConfig({ testTimeout: 120_000 });

const cluster = sharedCluster();

logContract(async () => {
  const { url } = await cluster.newDatabase();
  return () => openPostgresStore(url);
});
