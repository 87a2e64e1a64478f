import { LEASE_MS, LEASE_RENEWAL_MS, MAX_BATCH_OPERATIONS } from "../../core/limits.js";
import type { Context, Operation, View } from "../operation.js";
import { type Hold, holds, leases } from "../rows.js";
import { prefetchAccount } from "./accounts.js";
import { keep } from "./close.js";
import { reportFloods } from "./floods.js";
import { pruneProofs } from "./proofs.js";

/** Shows that this process is alive. Gives the local time until which no other can take it for dead. */
export function keepLease({ books, nowMs, localNowMs, leaseId }: Context): number {
  const ageMs = nowMs - (books.get(leases, leaseId)?.renewedMs ?? Number.NEGATIVE_INFINITY);
  if (ageMs >= 0 && ageMs < LEASE_RENEWAL_MS) return localNowMs + LEASE_MS - ageMs;
  books.put(leases, { id: leaseId, renewedMs: nowMs });
  return localNowMs + LEASE_MS;
}

/** A lease far in the future is as silent as one in the past: the clock has been set back since. */
const LIVE_LEASE = "renewed_ms BETWEEN ? AND ?";

/** Open holds whose process has gone silent. */
export function orphanedHolds({ books, nowMs }: View, ownLeaseId = ""): Hold[] {
  // The first term lets the index pass over the holds that no process drives.
  const condition = `lease > '' AND lease <> ? AND lease NOT IN (SELECT id FROM leases WHERE ${LIVE_LEASE})
    ORDER BY lease, id LIMIT ?`;
  return books.select(holds, condition, ownLeaseId, nowMs - LEASE_MS, nowMs + LEASE_MS, MAX_BATCH_OPERATIONS);
}

/**
 * Renews this process's lease while it drives any call, and turns the open holds of dead processes
 * into unknown ones. It frees no money. Gives how many it turned, so that a caller can repeat until none.
 */
export const sweep: Operation<null, number> = {
  name: "sweep",
  decide(context) {
    const { books, nowMs, leaseId } = context;
    reportFloods(context);
    pruneProofs(context);
    const isDriving = books.select(holds, "lease = ? LIMIT 1", leaseId).length > 0;
    const lapsed = books.select(leases, `NOT (${LIVE_LEASE})`, nowMs - LEASE_MS, nowMs + LEASE_MS);
    const orphans = orphanedHolds(context, leaseId);
    for (const { budgets, atMs } of orphans) for (const { name } of budgets) prefetchAccount(context, name, atMs);

    for (const { id } of lapsed) books.delete(leases, id);
    if (isDriving) keepLease(context);
    for (const hold of orphans) keep(context, hold, "the process that took the hold stopped before the call ended");
    return orphans.length;
  },
};
