import { openPostgresStore } from "../../../src/ledger/postgres/store.js";
import { reportsContract } from "../../reports/contract.js";
import { sharedCluster } from "../../support/postgres.js";

const cluster = sharedCluster();

reportsContract(async () => {
  const { url } = await cluster.newDatabase();
  return () => openPostgresStore(url);
});
