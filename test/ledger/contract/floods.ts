import { expect, test } from "vitest";
import { FLOOD_REPORT_MS, REFUSAL_RECEIPT_RATE } from "../../../src/core/limits.js";
import { newestReceipts } from "../../../src/ledger/history.js";
import { sweep } from "../../../src/ledger/rules/recovery.js";
import { setClock, testLedger, USD } from "../../support/ledger.js";

export function floodRules(newStore) {
  test("a flood of refusals is counted instead of stored, and costs other agents nothing", async () => {
    setClock("2027-03-01T10:00:00Z");
    const books = await testLedger(await newStore(), { flooder: { limit: 0 }, other: { limit: 0 } });
    const flood = await Promise.all(
      Array.from({ length: REFUSAL_RECEIPT_RATE.count + 300 }, () => books.ask("flooder", USD)),
    );
    expect(new Set(flood.map(({ refusal }) => refusal.code))).toEqual(new Set(["budget"]));
    expect(flood.filter(({ refusal }) => refusal.receiptId)).toHaveLength(REFUSAL_RECEIPT_RATE.count);
    expect((await books.ask("other", USD)).refusal.receiptId).toBeDefined();

    setClock(Date.now() + FLOOD_REPORT_MS);
    for (const _ of ["first", "second"]) await books.ledger.commit(sweep, null);
    const { seq, json } = (await newestReceipts(books.ledger, {}, { limit: 1 }).next()).value;
    expect(seq).toBe(REFUSAL_RECEIPT_RATE.count + 3);
    expect(JSON.parse(json)).toMatchObject({
      boundary_class: "cannot_see",
      metadata: { ledger_event: { count: 300 } },
    });
  });
}
