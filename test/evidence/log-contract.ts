import { expect, test } from "vitest";
import { anchorIfDue, firstAnchorOver } from "../../src/evidence/anchors/schedule.js";
import { checkpointNow } from "../../src/evidence/log/checkpoints.js";
import { bundleFor, recordFor } from "../../src/evidence/log/proofs.js";
import { growTree } from "../../src/evidence/log/tree.js";
import { setFrozen } from "../../src/ledger/rules/agents.js";
import { checkAnchorRecords, parseCheckpoint, verifyProofBundle } from "../../src/receipts/index.js";
import { signer, testLedger, USD } from "../support/ledger.js";
import { exportOf, literal } from "./support.js";

const base64 = (hashes) => hashes.map((hash) => hash.toString("base64"));
const addReceipts = (ledger, count) =>
  Promise.all(Array.from({ length: count }, () => ledger.commit(setFrozen, { isFrozen: false })));

export function logContract(newStore) {
  test("the stored tree agrees with a literal one, at sizes on and around the edges of its tiles", async () => {
    const { ledger } = await testLedger(await newStore(), { fixer: { limit: USD } });
    const records = [];
    let previous = 0;
    for (const size of [1, 2, 63, 64, 65, 128, 191, 256, 449]) {
      await addReceipts(ledger, size - (previous || 1));
      const [head, leaves] = [await checkpointNow(ledger), await exportOf(ledger)];
      expect(parseCheckpoint(head.note)).toMatchObject({ size, root: literal.root(leaves) });
      for (const index of new Set([0, Math.floor(size / 2), Math.floor(size * 0.8), size - 1])) {
        const bundle = await bundleFor(ledger, { seq: index + 1, json: leaves[index] }, head);
        expect(bundle.path).toEqual(base64(literal.path(index, leaves)));
        expect(verifyProofBundle(bundle, signer.publicKey).ok).toBe(true);
      }
      records.push(await recordFor(ledger, previous, head));
      if (previous > 0) expect(records.at(-1).consistency).toEqual(base64(literal.proof(previous, leaves)));
      previous = size;
    }
    expect(checkAnchorRecords(records.toReversed(), signer.publicKey)).toMatchObject({
      faults: [],
      latest: { size: 449 },
    });
  });

  test("calls store no node, and two processes that grow the tree at once agree", async () => {
    const store = await newStore();
    const [one, another] = [await testLedger(store, { fixer: { limit: USD } }), await testLedger(store, {})];
    await Promise.all(Array.from({ length: 140 }, () => one.spend("fixer", 10)));
    expect(await one.ledger.query({ sql: "SELECT id FROM log_nodes", params: [] })).toEqual([]);
    const [first, , second] = await Promise.all([
      checkpointNow(one.ledger),
      growTree(another.ledger, 70),
      checkpointNow(another.ledger),
    ]);
    expect(second.note).toBe(first.note);
    expect(parseCheckpoint(first.note).root).toEqual(literal.root(await exportOf(one.ledger)));
  });

  test("a receipt's anchor is the first that covers it", async () => {
    const { ledger } = await testLedger(await newStore(), { fixer: { limit: USD } });
    for (const transaction of ["0x1", "0x2"]) {
      await addReceipts(ledger, 2);
      await anchorIfDue(ledger, { kind: "network", address: "1", deliver: async () => ({ transaction }) }, 0);
    }
    const coverOf = (position) => ledger.read((view) => firstAnchorOver(view, position)?.anchor.transaction);
    expect(await Promise.all([1, 3, 4, 6].map(coverOf))).toEqual(["0x1", "0x1", "0x2", undefined]);
  });
}
