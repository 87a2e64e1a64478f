/** When each destination is next due, and what it has been given. It is in the ledger, so gateways take turns. */

import { messageOf } from "../../core/errors.js";
import { sha256Hex } from "../../core/hash.js";
import { ANCHOR_RETRY_MS } from "../../core/limits.js";
import type { Ledger } from "../../ledger/ledger.js";
import type { Operation, View } from "../../ledger/operation.js";
import { headOf } from "../../ledger/rules/log.js";
import { defineTable } from "../../ledger/store.js";
import { isoTime } from "../../ledger/windows.js";
import type { AnchorRecord } from "../../receipts/anchor-record.js";
import type { ChainAnchor } from "../../receipts/proof-bundle.js";
import { checkpointNow, type SignedHead } from "../log/checkpoints.js";
import { recordFor } from "../log/proofs.js";

export interface Destination {
  kind: "folder" | "url" | "network";
  /** It may be secret, so only its hash is stored. */
  address: string;
  /** Must be harmless to repeat, and its errors must not quote a secret. */
  deliver(record: AnchorRecord, signal?: AbortSignal): Promise<ChainAnchor | undefined>;
}

export interface AnchorStatus {
  kind: Destination["kind"];
  /** How many receipts its last checkpoint covers. */
  size: number;
  anchored_at?: string;
  transaction?: string;
  /** Why the last attempt failed, if it did. */
  failure?: string;
}

interface Target {
  id: string;
  size: number;
  deliveredMs?: number;
  transaction?: string;
  /** Sent, and perhaps received. It is sent again before any other, or the keeper's proofs would not join up. */
  pending?: { head: SignedHead; triedMs: number; failure?: string };
}

type OnChain = SignedHead & { id: string; anchor: ChainAnchor };

const targets = defineTable<Target>("anchor_targets");
const chainAnchors = defineTable<OnChain>("chain_anchors", { size: ({ size }) => size });

function targetOf({ books }: View, id: string): Target {
  return books.get(targets, id) ?? { id, size: 0 };
}

function idOf({ kind, address }: Destination): string {
  return `${kind} ${sha256Hex(address)}`;
}

/** An interval of 0 is an operator's word, which waits for nothing. */
function isDue(view: View, { size, deliveredMs = 0, pending }: Target, everyMs: number): boolean {
  // A clock that was set back must not put off the next anchor.
  const hasWaited = (sinceMs: number, waitMs: number) => everyMs === 0 || Math.abs(view.nowMs - sinceMs) >= waitMs;
  if (pending)
    return hasWaited(pending.triedMs, pending.failure ? Math.min(everyMs, ANCHOR_RETRY_MS) : ANCHOR_RETRY_MS);
  return headOf(view).receiptCount > size && hasWaited(deliveredMs, everyMs);
}

const claim: Operation<
  { id: string; head: SignedHead; everyMs: number },
  { previousSize: number; head: SignedHead } | undefined
> = {
  name: "claimAnchor",
  decide(context, { id, head: newest, everyMs }) {
    const target = targetOf(context, id);
    const head = target.pending?.head ?? newest;
    if (!isDue(context, target, everyMs) || head.size <= target.size) return undefined;
    context.books.put(targets, { ...target, pending: { head, triedMs: context.nowMs } });
    return { previousSize: target.size, head };
  },
};

const conclude: Operation<{ id: string; head: SignedHead; anchor?: ChainAnchor; failure?: string }, null> = {
  name: "concludeAnchor",
  decide(context, { id, head: { size, note }, anchor, failure }) {
    const { books, nowMs } = context;
    const { pending, ...target } = targetOf(context, id);
    if (anchor) books.put(chainAnchors, { id: anchor.transaction, size, note, anchor });
    if (pending?.head.size !== size) return null;
    if (failure) books.put(targets, { ...target, pending: { ...pending, failure } });
    else books.put(targets, { id, size, deliveredMs: nowMs, transaction: anchor?.transaction });
    return null;
  },
};

/** Gives a destination a checkpoint if one is due, and says whether it did. A failure is recorded, and thrown. */
export async function anchorIfDue(
  ledger: Ledger,
  destination: Destination,
  everyMs: number,
  signal?: AbortSignal,
): Promise<boolean> {
  const id = idOf(destination);
  if (!(await ledger.read((view) => isDue(view, targetOf(view, id), everyMs)))) return false;
  const claimed = await ledger.commit(claim, { id, head: await checkpointNow(ledger), everyMs });
  if (!claimed) return false;
  const { head, previousSize } = claimed;
  try {
    const anchor = await destination.deliver(await recordFor(ledger, previousSize, head), signal);
    await ledger.commit(conclude, { id, head, anchor });
    return true;
  } catch (error) {
    await ledger.commit(conclude, { id, head, failure: messageOf(error) });
    throw error;
  }
}

export function anchorStatus(view: View, destination: Destination): AnchorStatus {
  const { size, deliveredMs, transaction, pending } = targetOf(view, idOf(destination));
  const anchored_at = deliveredMs === undefined ? undefined : isoTime(deliveredMs);
  return { kind: destination.kind, size, anchored_at, transaction, failure: pending?.failure };
}

/** The first checkpoint on a chain that covers a receipt, which shows it at its oldest. */
export function firstAnchorOver({ books }: View, position: number): OnChain | undefined {
  return books.select(chainAnchors, "size >= ? ORDER BY size LIMIT 1", position)[0];
}
