import { messageOf } from "../../core/errors.js";
import { Refusal } from "../../core/refusal.js";
import { isPostgresUrl } from "../../ledger/postgres/address.js";
import { openSqliteStore } from "../../ledger/sqlite/store.js";
import type { Store } from "../../ledger/store.js";
import { shownStore } from "./location.js";

export async function openStore(location: string, isBrief = false): Promise<Store> {
  try {
    if (!isPostgresUrl(location)) return await openSqliteStore(location);
    const { openPostgresStore } = await import("../../ledger/postgres/store.js");
    return await openPostgresStore(location, isBrief);
  } catch (error) {
    throw new Refusal("store_unavailable", `Cannot open the ledger ${shownStore(location)}: ${messageOf(error)}.`);
  }
}
