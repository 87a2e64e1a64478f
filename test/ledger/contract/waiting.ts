import { expect, test } from "vitest";
import { MAX_WAITING_CALLS_PER_AGENT } from "../../../src/core/limits.js";
import { setFrozen } from "../../../src/ledger/rules/agents.js";
import { completed, testLedger, USD } from "../../support/ledger.js";

const PATIENT = { limit: USD, waitMs: 20_000 };

export function waitingRules(newStore) {
  test("calls wait first come first served, and other budgets do not wait for them", async () => {
    const books = await testLedger(await newStore(), { a: PATIENT, other: PATIENT });
    const first = await books.hold("a", 0.6 * USD);
    const order = [];
    const wait = (name, units) => books.hold("a", units).then(() => order.push(name));
    const waiting = [wait("large", 0.8 * USD), wait("small", 0.1 * USD)];
    await books.hold("other", USD);
    expect(order).toEqual([]);
    await books.close(first, completed(0));
    await Promise.all(waiting);
    expect(order).toEqual(["large", "small"]);
  });

  test("a call that cannot fit is refused at once, and a waiting one as soon as it cannot", async () => {
    const books = await testLedger(await newStore(), { a: PATIENT });
    const first = await books.hold("a", 0.6 * USD);
    const waiting = books.ask("a", 0.6 * USD);
    expect((await books.ask("a", 2 * USD)).refusal.code).toBe("budget");
    await books.close(first, completed(0.5 * USD));
    expect((await waiting).refusal.code).toBe("budget");
  });

  test("an unknown hold is not waited for", async () => {
    const books = await testLedger(await newStore(), { a: PATIENT });
    await books.close(await books.hold("a", 0.6 * USD), { kind: "unknown", reason: "lost" });
    expect((await books.ask("a", 0.6 * USD)).refusal.code).toBe("budget");
  });

  test("waiting in vain is told apart from an exhausted budget", async () => {
    const books = await testLedger(await newStore(), { a: { limit: USD, waitMs: 100 } });
    await books.hold("a", USD);
    expect((await books.ask("a", 1)).refusal).toMatchObject({ code: "wait_timeout", retryAfterSeconds: 1 });
  });

  test("a call that has the money is served when its wait ends, whoever is ahead of it", async () => {
    const family = {
      team: PATIENT,
      slow: { ...PATIENT, parent: "team" },
      hasty: { limit: USD, waitMs: 50, parent: "team" },
    };
    const books = await testLedger(await newStore(), family);
    await books.hold("team", 0.5 * USD);
    const ahead = books.submit("slow", USD);
    expect((await books.ask("hasty", 0.1 * USD)).status).toBe("held");
    ahead.cancel();
    expect((await ahead.result).refusal.code).toBe("not_sent");
    expect((await books.receipts()).at(-1).decision).toEqual({
      verdict: "cancelled",
      reason: "cancelled while waiting",
    });
  });

  test("what another process does reaches a waiting call", async () => {
    const openStore = await newStore();
    const [one, another] = [await testLedger(openStore, { a: PATIENT }), await testLedger(openStore, { a: PATIENT })];
    const first = await one.hold("a", USD);
    const [next, last] = [another.ask("a", USD), another.ask("a", USD)];
    await another.hold("a", 0);
    await one.close(first, completed(0));
    expect((await next).status).toBe("held");
    await one.ledger.commit(setFrozen, { agent: "a", isFrozen: true });
    expect((await last).refusal.code).toBe("frozen");
  });

  test("the line is bounded", async () => {
    const books = await testLedger(await newStore(), { a: PATIENT });
    await books.hold("a", USD);
    const line = Array.from({ length: MAX_WAITING_CALLS_PER_AGENT }, () => books.submit("a", 1));
    expect((await books.ask("a", 1)).refusal.message).toMatch(/already waiting/);
    for (const ticket of line) ticket.cancel();
    const codes = (await Promise.all(line.map(({ result }) => result))).map(({ refusal }) => refusal.code);
    expect(new Set(codes)).toEqual(new Set(["not_sent"]));
  });
}
