import { expect, test } from "vitest";
import { verifyConsistency, verifyInclusion } from "../../../src/receipts/index.js";
import { isNoteSignedBy, parseNote, verifierKeyOf } from "../../../src/receipts/signed-note.js";
import { readVectors } from "../../support/vectors.js";

const bytes = (text) => Buffer.from(text ?? "", "base64");

test.for(readVectors("merkle", "inclusion.json"))("$path", ({ leafHash, leafIdx, proof, treeSize, root, wantErr }) => {
  expect(
    verifyInclusion(bytes(leafHash), leafIdx, (proof ?? []).map(bytes), { size: treeSize, root: bytes(root) }),
  ).toBe(!wantErr);
});

test.for(readVectors("merkle", "consistency.json"))("$path", ({ size1, size2, root1, root2, proof, wantErr }) => {
  const [old, tree] = [
    { size: size1, root: bytes(root1) },
    { size: size2, root: bytes(root2) },
  ];
  expect(verifyConsistency(old, tree, (proof ?? []).map(bytes))).toBe(!wantErr);
});

test("the C2SP example note verifies under its key, and not once changed", () => {
  const { vkey, note } = readVectors("c2sp", "signed-note-example.json");
  const [, name, encoded] = /^([^+]+)\+[^+]+\+(.+)$/.exec(vkey);
  const key = bytes(encoded).toString("hex", 1);
  expect(verifierKeyOf(name, key)).toBe(vkey);
  expect(isNoteSignedBy(parseNote(note), name, key)).toBe(true);
  expect(isNoteSignedBy(parseNote(note.replace("an example", "another")), name, key)).toBe(false);
});
