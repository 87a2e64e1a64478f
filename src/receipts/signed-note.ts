/** C2SP signed notes with Ed25519 keys, as ordinary transparency-log tools read them. */

import { hash } from "node:crypto";
import { MAX_NOTE_BYTES } from "../core/limits.js";
import { type Signer, verifySignature } from "../core/signature.js";

const ED25519 = Buffer.of(1);
const KEY_ID_BYTES = 4;
const SIGNATURE_LINE = /^— ([^\s+]+) (\S+)$/;

export interface Note {
  /** Ends with a newline. */
  text: string;
  signatures: { name: string; bytes: Buffer }[];
}

export function signNote(text: string, name: string, signer: Signer): string {
  const bytes = Buffer.concat([keyIdOf(name, signer.publicKey), Buffer.from(signer.sign(text), "hex")]);
  return `${text}\n— ${name} ${bytes.toString("base64")}\n`;
}

/** Splits a note into its parts, and checks no signature. */
export function parseNote(note: unknown): Note | undefined {
  if (typeof note !== "string" || note.length > MAX_NOTE_BYTES || !note.endsWith("\n")) return undefined;
  const textEnd = note.lastIndexOf("\n\n") + 1;
  if (textEnd === 0) return undefined;
  const signatures: Note["signatures"] = [];
  for (const line of note.slice(textEnd + 1, -1).split("\n")) {
    const [, name, encoded] = SIGNATURE_LINE.exec(line) ?? [];
    const bytes = fromBase64(encoded);
    if (name === undefined || !bytes) return undefined;
    signatures.push({ name, bytes });
  }
  return { text: note.slice(0, textEnd), signatures };
}

/** Signatures by other keys, such as a witness's, are ignored. */
export function isNoteSignedBy({ text, signatures }: Note, name: string, publicKey: string): boolean {
  const keyId = keyIdOf(name, publicKey);
  return signatures.some(
    (signature) =>
      signature.name === name &&
      keyId.equals(signature.bytes.subarray(0, KEY_ID_BYTES)) &&
      verifySignature(text, signature.bytes.toString("hex", KEY_ID_BYTES), publicKey),
  );
}

/** A key in the form that other tools take: `name+id+key`. */
export function verifierKeyOf(name: string, publicKey: string): string {
  return [name, keyIdOf(name, publicKey).toString("hex"), typedKey(publicKey).toString("base64")].join("+");
}

/** Node's decoder skips what it does not understand, so only text that it would write itself is taken. */
export function fromBase64(text: unknown): Buffer | undefined {
  if (typeof text !== "string") return undefined;
  const bytes = Buffer.from(text, "base64");
  return bytes.toString("base64") === text ? bytes : undefined;
}

function keyIdOf(name: string, publicKey: string): Buffer {
  const named = Buffer.concat([Buffer.from(`${name}\n`), typedKey(publicKey)]);
  return hash("sha256", named, "buffer").subarray(0, KEY_ID_BYTES);
}

function typedKey(publicKey: string): Buffer {
  return Buffer.concat([ED25519, Buffer.from(publicKey, "hex")]);
}
