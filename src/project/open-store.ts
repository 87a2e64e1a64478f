import { messageOf } from "../core/errors.js";
import { Refusal } from "../core/refusal.js";
import { openSqliteStore } from "../ledger/sqlite/store.js";
import type { Store } from "../ledger/store.js";

export async function openStore(location: string): Promise<Store> {
  try {
    return await openSqliteStore(location);
  } catch (error) {
    throw new Refusal("store_unavailable", `Cannot open the ledger ${location}: ${messageOf(error)}.`);
  }
}
