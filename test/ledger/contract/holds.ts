import { expect, test } from "vitest";
import { canonicalJson } from "../../../src/core/canonical-json.js";
import { receiptPages } from "../../../src/ledger/history.js";
import { correctCharge } from "../../../src/ledger/rules/adjustments.js";
import { issueKey, revoke, setFrozen } from "../../../src/ledger/rules/agents.js";
import { isAuthoritativeSpendReceipt, verifyReceipt } from "../../../src/receipts/index.js";
import { completed, signer, testLedger, USD } from "../../support/ledger.js";

const FAMILY = {
  team: { limit: 3 * USD },
  a: { parent: "team", limit: 2 * USD },
  b: { parent: "team", limit: 2 * USD },
};

export function holdRules(newStore) {
  const open = async (agents) => testLedger(await newStore(), agents);

  test("a hold debits the agent and every ancestor, and closes at the real cost", async () => {
    const books = await open(FAMILY);
    const hold = await books.hold("a", 1.5 * USD);
    expect(await books.budget("team")).toMatchObject({ spent: "0.00", held: "1.50", available: "1.50" });
    expect(await books.budget("b")).toMatchObject({ available: "2.00", spendable: "1.50" });

    const receipt = await books.close(hold, completed(0.25 * USD));
    expect(await books.budget("team")).toMatchObject({ spent: "0.25", held: "0.00" });
    expect(isAuthoritativeSpendReceipt(receipt, [signer.publicKey])).toBe(true);
    expect(receipt.metadata).toMatchObject({
      budgets: [
        { name: "a", window: "life" },
        { name: "team", window: "life" },
      ],
      financial: { cost_charged: 250_000, currency: "USD/6", budget_remaining: 1_750_000, root_budget_holder: "team" },
      budget_authority: {
        authorize: { exposure_units: 1_500_000, committed_cost_units_after: 1_500_000 },
        terminal: { realized_spend_units: 250_000, committed_cost_units_after: 250_000 },
      },
    });
  });

  test("the family cap binds siblings, and the refusal names it", async () => {
    const books = await open(FAMILY);
    await books.spend("a", 2 * USD);
    const { refusal } = await books.ask("b", USD + 1);
    expect(refusal).toMatchObject({ code: "budget", roomUnits: USD });
    expect(refusal.message).toMatch(
      /budget of team .* USD 3\.00, with USD 2\.00 spent and USD 0\.00 held.* USD 1\.000001/,
    );
    expect((await books.receipts()).at(-1)).toMatchObject({
      id: refusal.receiptId,
      decision: { verdict: "deny", guard: "budget", reason: "team has USD 2.00 committed of 3.00" },
      metadata: { financial: { cost_charged: 0, attempted_cost: USD + 1 } },
    });
    expect((await books.ask("b", USD)).status).toBe("held");
  });

  test("two processes racing on one budget take exactly the budget", async () => {
    const openStore = await newStore();
    const agents = { a: { limit: 2 * USD } };
    const processes = [await testLedger(openStore, agents), await testLedger(openStore, agents)];
    const answers = await Promise.all(Array.from({ length: 200 }, (_, call) => processes[call % 2].ask("a", USD / 10)));
    expect(answers.filter(({ status }) => status === "held")).toHaveLength(20);
    expect(await processes[0].receipts()).toHaveLength(1 + 180);
  });

  test("the hold is the quote, else the per-call cap, and with neither the call is refused", async () => {
    const limit = 5 * USD;
    const books = await open({
      capped: { limit, perCall: USD },
      plain: { limit },
      opted: { limit, perCall: USD, allowUnbounded: true },
    });
    const unbounded = (units) => ({ quote: { units, unbounded: "It has no bound." } });
    expect((await books.ask("capped", 5)).units).toBe(5);
    expect((await books.ask("capped", undefined)).units).toBe(USD);
    expect((await books.ask("capped", USD + 1)).refusal.code).toBe("per_call");
    expect((await books.ask("plain", undefined)).refusal.code).toBe("unpriced");
    expect((await books.ask("capped", 0, unbounded(5))).refusal.code).toBe("unboundable");
    expect((await books.ask("opted", 0, unbounded(5))).units).toBe(USD);
    expect((await books.ask("opted", 0, unbounded(USD + 1))).refusal.code).toBe("per_call");
  });

  test("scope covers every resource that a call can reach", async () => {
    const books = await open({ a: { limit: USD, allow: [{ server: "models", tool: "m" }] } });
    expect((await books.ask("a", 1, { request: { tool: "other" } })).refusal.code).toBe("scope");
    const alsoReaches = [{ server: "models", tool: "fallback" }];
    expect((await books.ask("a", 1, { request: { alsoReaches } })).refusal.message).toMatch(
      /may not use \/models\/fallback/,
    );
    expect(await books.budget("a")).toMatchObject({ held: "0.00" });
  });

  test("a call that was not sent is reversed, and one with no usage is charged its hold", async () => {
    const books = await open({ a: { limit: USD } });
    const reversed = await books.close(await books.hold("a", USD), { kind: "not_sent", reason: "refused" });
    expect(reversed.decision.verdict).toBe("cancelled");
    expect(reversed.metadata.budget_authority.terminal).toMatchObject({
      disposition: "reversed",
      realized_spend_units: 0,
    });
    await books.close(await books.hold("a", 0.4 * USD), completed(undefined));
    expect(await books.budget("a")).toMatchObject({ spent: "0.40", held: "0.00" });
  });

  test("a provider's overrun comes off the budget, and a tool's excess claim does not", async () => {
    const books = await open({ model: { limit: USD }, tool: { limit: USD } });
    const receipt = await books.close(await books.hold("model", USD), completed(1.5 * USD));
    await books.close(await books.hold("tool", USD), completed(1.5 * USD, "not_owed"));
    const [, , overrun, , claim] = await books.receipts();
    expect(receipt.metadata.financial.cost_charged).toBe(USD);
    expect(overrun).toMatchObject({ boundary_class: "detect_only", metadata: { ledger_event: { type: "overrun" } } });
    expect(overrun.metadata.ledger_event).toMatchObject({ spent_units: 500_000, guarantee_level: "advisory_posthoc" });
    expect(claim.metadata.ledger_event).toMatchObject({ type: "excess_claim", spent_units: 0, claimed_units: 500_000 });
    expect(await books.budget("model")).toMatchObject({ spent: "1.50", available: "0.00" });
    expect(await books.budget("tool")).toMatchObject({ spent: "1.00" });
    expect((await books.ask("model", 0)).status).toBe("held");
  });

  test("a request id is used up only once dispatch was possible, and only for its agent", async () => {
    const books = await open(FAMILY);
    const request = { requestId: "once" };
    expect((await books.ask("a", 9 * USD, { request })).refusal.code).toBe("budget");
    await books.close(await books.hold("a", 1, { request }), { kind: "not_sent", reason: "refused" });

    const hold = await books.hold("a", 1, { request });
    expect((await books.ask("a", 1, { request })).refusal.message).toMatch(/still in flight/);
    const { id } = await books.close(hold, completed(1));
    expect((await books.ask("a", 1, { request })).refusal).toMatchObject({ code: "duplicate_request", receiptId: id });
    const other = { ...request, parameters: { other: true } };
    expect((await books.ask("a", 1, { request: other })).refusal).toMatchObject({
      code: "request_conflict",
      receiptId: id,
    });
    expect((await books.ask("b", 1, { request })).status).toBe("held");
  });

  test("a correction sets a call's cost, however often it is made", async () => {
    const books = await open(FAMILY);
    const holdId = (await books.spend("a", USD)).metadata.budget_authority.hold_id;
    for (const units of [0.3 * USD, 0.3 * USD, 0.4 * USD]) await books.ledger.commit(correctCharge, { holdId, units });
    expect(await books.budget("team")).toMatchObject({ spent: "0.40" });
    const changes = (await books.receipts()).slice(-3).map(({ metadata }) => metadata.ledger_event.spent_units);
    expect(changes).toEqual([-700_000, 0, 100_000]);
  });

  test("a freeze and a revocation reach descendants, and a revoked key stays dead", async () => {
    const books = await open(FAMILY);
    const codeFor = async (keyEpoch) => (await books.ask("a", 1, { caller: { agent: "a", keyEpoch } })).refusal?.code;
    for (const agent of ["team", undefined]) {
      await books.ledger.commit(setFrozen, { agent, isFrozen: true });
      expect(await codeFor(0)).toBe("frozen");
      await books.ledger.commit(setFrozen, { agent, isFrozen: false });
      expect(await codeFor(0)).toBeUndefined();
    }
    await books.ledger.commit(revoke, { agent: "team" });
    await books.ledger.commit(issueKey, { id: "1", role: "agent", holder: "a" });
    expect(await codeFor(1)).toBe("revoked");
    await books.ledger.commit(issueKey, { id: "2", role: "agent", holder: "team" });
    expect([await codeFor(0), await codeFor(1)]).toEqual(["revoked", undefined]);
  });

  test("a rule that fails leaves nothing behind, and the rest of its batch commits", async () => {
    const books = await open(FAMILY);
    const failing = {
      name: "failing",
      decide(context) {
        setFrozen.decide(context, { isFrozen: true });
        throw new Error("halfway");
      },
    };
    const [failed, held] = await Promise.allSettled([books.ledger.commit(failing, null), books.ask("a", 1)]);
    expect([failed.reason.message, held.value.status]).toEqual(["halfway", "held"]);
    expect(await books.receipts()).toHaveLength(1);
  });

  test("the log has no gaps, and stores each receipt in canonical form", async () => {
    const books = await open(FAMILY);
    await Promise.all([
      books.spend("a", 1),
      books.spend("b", 1),
      books.ask("a", 9 * USD, { request: { tool: "é\u0000" } }),
    ]);
    const stored = (await receiptPages(books.ledger).next()).value;
    expect(stored.map(({ seq }) => seq)).toEqual([1, 2, 3, 4]);
    for (const { json } of stored) {
      expect(canonicalJson(JSON.parse(json))).toBe(json);
      expect(verifyReceipt(JSON.parse(json), signer.publicKey).ok).toBe(true);
    }
  });
}
