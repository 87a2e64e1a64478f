import { isObject } from "../core/json.js";
import type { Signer } from "../core/signature.js";
import type { TreeHead } from "./merkle.js";
import { type KeyPeriod, keyPeriods, type Rotation } from "./rotation.js";
import { fromBase64, isNoteSignedBy, type Note, parseNote, signNote } from "./signed-note.js";

/** A log's statement of its first `size` receipts. The origin is also the name of the key that signs it. */
export interface Checkpoint extends TreeHead {
  origin: string;
  note: Note;
}

export function originOf(ledgerId: string): string {
  return `chio-spend/${ledgerId}`;
}

export function signCheckpoint(origin: string, { size, root }: TreeHead, signer: Signer): string {
  return signNote(`${origin}\n${size}\n${root.toString("base64")}\n`, origin, signer);
}

/** Reads a checkpoint, and checks no signature. */
export function parseCheckpoint(text: unknown): Checkpoint | undefined {
  const note = parseNote(text);
  const [origin, size = "", encodedRoot] = note?.text.split("\n") ?? [];
  const root = fromBase64(encodedRoot);
  if (!note || !origin || !/^(0|[1-9]\d{0,14})$/.test(size) || root?.length !== 32) return undefined;
  return { origin, size: Number(size), root, note };
}

export function isCheckpointSignedBy({ note, origin }: Checkpoint, publicKey: string): boolean {
  return isNoteSignedBy(note, origin, publicKey);
}

/** The trusted key, and every other that the handovers among `rotations` tie to it. */
export function keysTiedTo(trustedKey: string, rotations: unknown): KeyPeriod[] {
  const offered: unknown[] = Array.isArray(rotations) ? rotations.filter(isObject) : [];
  return keyPeriods(String(trustedKey).toLowerCase(), offered as Rotation[]);
}

/** The checkpoint, if one of the keys signed it. */
export function openCheckpoint(text: unknown, keys: readonly KeyPeriod[]): Checkpoint | undefined {
  const checkpoint = parseCheckpoint(text);
  return checkpoint && keys.some(({ key }) => isCheckpointSignedBy(checkpoint, key)) ? checkpoint : undefined;
}

/** A proof's hashes from base64. Whatever is not one becomes a hash that no proof accepts. */
export function hashesOf(proof: unknown): Buffer[] {
  return (Array.isArray(proof) ? proof : [undefined]).map((text) => fromBase64(text) ?? Buffer.alloc(0));
}
