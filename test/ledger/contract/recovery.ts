import { expect, test } from "vitest";
import { LEASE_MS, ROW_PAGE_SIZE } from "../../../src/core/limits.js";
import { countHolds, findHold, listHolds } from "../../../src/ledger/hold-status.js";
import { mentioning, rowPages } from "../../../src/ledger/row-pages.js";
import { holds } from "../../../src/ledger/rows.js";
import { settleHold } from "../../../src/ledger/rules/adjustments.js";
import { sweep } from "../../../src/ledger/rules/recovery.js";
import { checkAuthoritativeSpend } from "../../../src/receipts/index.js";
import { completed, setClock, signer, testLedger, USD } from "../../support/ledger.js";

const START = Date.parse("2027-03-01T10:00:00Z");

export function recoveryRules(newStore) {
  async function twoProcesses() {
    setClock(START);
    const openStore = await newStore();
    return [await testLedger(openStore, { a: { limit: USD } }), await testLedger(openStore, { a: { limit: USD } })];
  }

  test("no passing of time frees an unknown hold, and an operator's settlement does", async () => {
    const [books] = await twoProcesses();
    const holdId = await books.hold("a", USD);
    await expect(books.ledger.commit(settleHold, { holdId, units: 0 })).rejects.toThrow(/still in flight/);
    const receipt = await books.close(holdId, { kind: "unknown", reason: "lost" });
    expect(checkAuthoritativeSpend(receipt, signer.publicKey).reason).toBe("NotAllowDecision");
    setClock("2037-01-01T00:00:00Z");
    await books.ledger.commit(sweep, null);
    expect(await books.budget("a")).toMatchObject({ spent: "0.00", held: "1.00" });

    await expect(books.ledger.commit(settleHold, { holdId, units: USD + 1 })).rejects.toThrow(/charge stops there/);
    await books.ledger.commit(settleHold, { holdId, units: 0.2 * USD });
    expect(await books.budget("a")).toMatchObject({ spent: "0.20", held: "0.00" });
    await expect(books.ledger.commit(settleHold, { holdId, units: 0 })).rejects.toThrow(/already closed/);
  });

  test("several pages of holds are listed, counted and found, whatever their arguments say", async () => {
    const [books] = await twoProcesses();
    const request = { parameters: { state: "unknown", agent: "a\\%" } };
    const ids = await Promise.all(Array.from({ length: 2 * ROW_PAGE_SIZE }, () => books.hold("a", 1, { request })));
    const [first, last] = [ids.sort()[0], ids.at(-1)];
    for (const id of [first, last]) await books.close(id, { kind: "unknown", reason: "lost" });
    expect((await listHolds(books.ledger)).map(({ id }) => id)).toEqual(ids);
    const counts = await Promise.all([undefined, "open", "unknown"].map((state) => countHolds(books.ledger, state)));
    expect(counts).toEqual([ids.length, ids.length - 2, 2]);
    const idsOf = async (query) => (await listHolds(books.ledger, query)).map(({ id }) => id);
    expect(await idsOf({ state: "unknown" })).toEqual([first, last]);
    for (const limit of [1, ROW_PAGE_SIZE, ROW_PAGE_SIZE + 1])
      expect(await idsOf({ state: "open", after: ids[1], limit })).toEqual(ids.slice(2, 2 + limit));
    expect(await findHold(books.ledger, `req-${last.slice(5, 9)}…${last.slice(-12)}`)).toMatchObject({ id: last });
    await expect(findHold(books.ledger, "hold-")).rejects.toThrow(/More than one/);

    const downward = [];
    for await (const page of rowPages(books.ledger, holds, mentioning({ agent: "a\\%" }), last)) downward.push(...page);
    expect(downward.map(({ id }) => id)).toEqual(ids.slice(0, -1).reverse());
  });

  test("a silent process's holds become unknown, and a live one's do not", async () => {
    const [silent, live] = await twoProcesses();
    const [lost, running] = [await silent.hold("a", 1), await live.hold("a", 1)];
    setClock(START + LEASE_MS - 1);
    expect(await live.ledger.commit(sweep, null)).toBe(0);
    setClock(START + LEASE_MS + 1);
    // Metrics count, and must not need a commit.
    expect(await countHolds(live.ledger, "unknown")).toBe(0);
    const states = Object.fromEntries((await listHolds(live.ledger)).map(({ id, state }) => [id, state]));
    expect(states).toEqual({ [lost]: "unknown", [running]: "open" });
    expect((await live.receipts()).at(-1).decision.verdict).toBe("incomplete");
  });

  test.each([undefined, 0.9 * USD])("a paused process's late result is a correction (settled at %s)", async (units) => {
    const [paused, other] = await twoProcesses();
    const holdId = await paused.hold("a", USD);
    setClock(START + 2 * LEASE_MS);
    await other.ledger.commit(sweep, null);
    if (units !== undefined) await other.ledger.commit(settleHold, { holdId, units });

    const correction = await paused.close(holdId, completed(0.3 * USD));
    expect(correction).toMatchObject({
      boundary_class: "detect_only",
      metadata: { ledger_event: { type: "correction" } },
    });
    await paused.close(holdId, completed(0.3 * USD));
    expect(await other.budget("a")).toMatchObject({ spent: "0.30", held: "0.00" });
    expect((await other.receipts()).at(-1).id).toBe(correction.id);
  });

  test("a late result counts even in the commit that settles its hold", async () => {
    const [books] = await twoProcesses();
    const holdId = await books.hold("a", USD);
    await books.close(holdId, { kind: "unknown", reason: "lost" });
    await Promise.all([
      books.ledger.commit(settleHold, { holdId, units: 0 }),
      books.close(holdId, completed(0.3 * USD)),
    ]);
    expect(await books.budget("a")).toMatchObject({ spent: "0.30", held: "0.00" });
  });

  test.each([completed(5), completed(2 * USD), { kind: "not_sent", reason: "r" }, { kind: "unknown", reason: "r" }])(
    "closing twice gives the same receipt and charges once: %j",
    async (outcome) => {
      const [books] = await twoProcesses();
      const holdId = await books.hold("a", USD);
      const first = await books.close(holdId, outcome);
      const before = [await books.budget("a"), await books.receipts()];
      expect(await books.close(holdId, outcome)).toEqual(first);
      expect([await books.budget("a"), await books.receipts()]).toEqual(before);
    },
  );
}
