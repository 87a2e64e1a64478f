import { memberAt } from "../core/json.js";
import { type Checkpoint, hashesOf, keysTiedTo, openCheckpoint } from "./checkpoint.js";
import { verifyConsistency } from "./merkle.js";
import type { Rotation } from "./rotation.js";

export const ANCHOR_SCHEMA = "chio-spend.anchor_record.v1";

/** What an outsider is handed to keep: a checkpoint, and proof that it only adds to the one before. */
export interface AnchorRecord {
  schema: typeof ANCHOR_SCHEMA;
  /** A C2SP signed note. */
  checkpoint: string;
  /** The size of the checkpoint before, or 0 for the first. */
  previous_size: number;
  /** The RFC 9162 consistency proof from that size, in base64. */
  consistency: string[];
  rotations: Rotation[];
}

export interface AnchorFault {
  /** Which of the records given, from 0. */
  index: number;
  reason: "CheckpointSignatureInvalid" | "AnotherLog" | "LogForked" | "ConsistencyUnproven";
  detail: string;
}

/** Checks that records, given in any order, are of one log that has only grown. Never throws. */
export function checkAnchorRecords(
  records: readonly unknown[],
  trustedKey: string,
): { faults: AnchorFault[]; latest?: Checkpoint } {
  const faults: AnchorFault[] = [];
  const rotations = records.flatMap((record) => memberAt(record, "rotations") ?? []);
  // Each record repeats the handovers of those before it.
  const distinct = new Map(rotations.map((it) => [memberAt(it, "next_signature"), it]));
  const keys = keysTiedTo(trustedKey, [...distinct.values()]);
  const signed = records.flatMap((record, index) => {
    const checkpoint = openCheckpoint(memberAt(record, "checkpoint"), keys);
    if (!checkpoint) faults.push({ index, reason: "CheckpointSignatureInvalid", detail: "the key did not sign it" });
    return checkpoint ? [{ index, record, checkpoint }] : [];
  });
  let latest: Checkpoint | undefined;
  for (const { index, record, checkpoint } of signed.sort((a, b) => a.checkpoint.size - b.checkpoint.size)) {
    const fault = latest && faultBetween(latest, checkpoint, record);
    if (fault) faults.push({ index, ...fault });
    latest = checkpoint;
  }
  return { faults, latest };
}

function faultBetween(old: Checkpoint, next: Checkpoint, record: unknown): Omit<AnchorFault, "index"> | undefined {
  if (old.origin !== next.origin) return { reason: "AnotherLog", detail: `it is of ${next.origin}, not ${old.origin}` };
  if (old.size === next.size) {
    const detail = `two different logs of ${next.size} receipts were signed`;
    return old.root.equals(next.root) ? undefined : { reason: "LogForked", detail };
  }
  if (memberAt(record, "previous_size") !== old.size) {
    const detail = `nothing ties it to the checkpoint of ${old.size} receipts: a record is lost, or the log went back`;
    return { reason: "ConsistencyUnproven", detail };
  }
  if (verifyConsistency(old, next, hashesOf(memberAt(record, "consistency")))) return undefined;
  return { reason: "LogForked", detail: `its log does not begin with the ${old.size} receipts signed before` };
}
