import { expect, test } from "vitest";
import { growTree, rootAt } from "../../../src/evidence/log/tree.js";
import { findReceipt, firstSeqSince, newestReceipts, receiptsMatching } from "../../../src/ledger/history.js";
import { close } from "../../../src/ledger/rules/close.js";
import { Frontier, leafHash } from "../../../src/receipts/merkle.js";
import { completed, setClock, testLedger, USD } from "../../support/ledger.js";

export function receiptBlockRules(newStore) {
  /** Commits of 1, 70 and 3 receipts, from two agents in turn. */
  async function filled() {
    const books = await testLedger(await newStore(), { a: { limit: USD }, b: { limit: USD } });
    const request = { parameters: { text: 'two\nlines, \0, \u2028, "€" and 😀', kernel_key: 1, timestamp: 2 } };
    const signed = await receiptsMatching(books.ledger, { sql: "TRUE", params: [] });
    for (const size of [1, 70, 3]) {
      const holds = await Promise.all(
        Array.from({ length: size }, (_, at) => books.hold("ab"[at % 2], 1, { request })),
      );
      const closes = holds.map((holdId) => books.ledger.commit(close, { holdId, outcome: completed(1) }));
      for (const { json } of await Promise.all(closes)) signed.push({ seq: signed.length + 1, json });
    }
    return { books, signed };
  }

  test("receipts come back as they were signed, whichever of a commit's are asked for", async () => {
    const { books, signed } = await filled();
    expect(await receiptsMatching(books.ledger, { sql: "TRUE", params: [] })).toEqual(signed);
    const newest = [];
    for await (const receipt of newestReceipts(books.ledger, { agent: "b" }, { limit: 20 })) newest.push(receipt);
    const ofB = signed.filter(({ json }) => json.includes('"agent":"b"'));
    expect(newest).toEqual(ofB.slice(-20).reverse());
    for (const receipt of signed) expect(await findReceipt(books.ledger, JSON.parse(receipt.json).id)).toEqual(receipt);
  });

  test("a period's first receipt is found in steps of any size, though the clock was set back", async () => {
    const start = Date.parse("2027-01-01T00:00:00Z") / 1000;
    setClock(start * 1000);
    const books = await testLedger(await newStore(), { a: { limit: USD } });
    for (const second of [1, 5, 5, 5, 2, 2, 9, 3, 9]) {
      setClock((start + second) * 1000);
      await books.spend("a", 1);
    }
    const times = (await books.receipts()).map(({ timestamp }) => timestamp);
    for (let since = start; since <= start + 10; since++) {
      const expected = times.findIndex((time) => time >= since) + 1 || Number.MAX_SAFE_INTEGER;
      for (const stepSize of [1, 2, 100]) expect(await firstSeqSince(books.ledger, since, stepSize)).toBe(expected);
    }
  });

  test("the tree over stored leaves is the tree over the receipts, at every size", async () => {
    const { books, signed } = await filled();
    await growTree(books.ledger, signed.length);
    const expected = new Frontier();
    for (const { seq, json } of signed) {
      expected.append(leafHash(json));
      expect(await rootAt(books.ledger, seq)).toEqual(expected.root);
    }
  });
}
