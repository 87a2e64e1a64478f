import { openPostgresStore } from "../../../src/ledger/postgres/store.js";
import { ledgerContract } from "../../ledger/contract.js";
import { sharedCluster } from "../../support/postgres.js";

const cluster = sharedCluster();

ledgerContract(async () => {
  const { url } = await cluster.newDatabase();
  return () => openPostgresStore(url);
});
