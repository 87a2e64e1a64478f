import { startPostgres } from "../support/postgres.mjs";
import { chio } from "./chio.mjs";

/** The database shares the machine's cores with the gateway. Its memory is not counted. */
export const chioOnPostgres = {
  name: "chio on PostgreSQL",
  async start(providerUrl) {
    const database = await startPostgres();
    const gateway = await chio.start(providerUrl, database.url);
    return { ...gateway, audit: (tally) => gateway.audit(tally).finally(database.stop) };
  },
};
