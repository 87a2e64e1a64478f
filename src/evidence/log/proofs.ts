import type { StoredReceipt } from "../../ledger/history.js";
import type { Ledger } from "../../ledger/ledger.js";
import { allRotations } from "../../ledger/rules/rotation.js";
import { ANCHOR_SCHEMA, type AnchorRecord } from "../../receipts/anchor-record.js";
import { consistencySpans, inclusionSpans, type Span } from "../../receipts/merkle.js";
import { BUNDLE_SCHEMA, type ChainAnchor, type ProofBundle } from "../../receipts/proof-bundle.js";
import type { SignedHead } from "./checkpoints.js";
import { hashesAt } from "./tree.js";

/** Proves that a receipt is under a checkpoint that covers it. */
export async function bundleFor(
  ledger: Ledger,
  { seq, json }: StoredReceipt,
  { size, note, anchor }: SignedHead & { anchor?: ChainAnchor },
): Promise<ProofBundle> {
  return {
    schema: BUNDLE_SCHEMA,
    receipt: JSON.parse(json),
    index: seq - 1,
    path: await proofOver(ledger, inclusionSpans(seq - 1, size)),
    checkpoint: note,
    rotations: await ledger.read(allRotations),
    anchor,
  };
}

/** Proves that a checkpoint only adds to the log's first `previousSize` receipts. */
export async function recordFor(
  ledger: Ledger,
  previousSize: number,
  { size, note }: SignedHead,
): Promise<AnchorRecord> {
  return {
    schema: ANCHOR_SCHEMA,
    checkpoint: note,
    previous_size: previousSize,
    consistency: previousSize === 0 ? [] : await proofOver(ledger, consistencySpans(previousSize, size)),
    rotations: await ledger.read(allRotations),
  };
}

async function proofOver(ledger: Ledger, spans: Span[]): Promise<string[]> {
  return (await hashesAt(ledger, spans)).map((hash) => hash.toString("base64"));
}
