import { expect, test } from "vitest";
import { hasValidLinks, hasValidSignature } from "../../../src/grants/capability.js";
import { revoke } from "../../../src/ledger/rules/agents.js";
import { delegate } from "../../../src/ledger/rules/delegation.js";
import { completed, setClock, testLedger, USD } from "../../support/ledger.js";

const START = Date.parse("2027-03-01T10:00:00Z");

export function delegationRules(newStore) {
  async function open(terms = {}) {
    setClock(START);
    const openStore = await newStore();
    const agents = { root: { limit: 2 * USD, ...terms } };
    const books = await testLedger(openStore, agents);
    const child = (agent, name, more = {}) =>
      books.ledger.commit(delegate, { caller: { agent }, name, limit: 2 * USD, keyHash: `${agent}/${name}`, ...more });
    return { books, child, another: () => testLedger(openStore, agents) };
  }

  test("cousins racing from two processes never pass their grandparent's cap", async () => {
    const { books, child, another } = await open();
    for (const uncle of ["a", "b"]) await child("root", uncle).then(({ id }) => child(id, "cousin"));
    const racers = [
      [books, "root/a/cousin"],
      [await another(), "root/b/cousin"],
    ];
    const answers = await Promise.all(
      racers.flatMap(([it, name]) => Array.from({ length: 30 }, () => it.ask(name, USD / 10))),
    );
    expect(answers.filter(({ status }) => status === "held")).toHaveLength(20);
    expect(await books.budget("root")).toMatchObject({ held: "2.00", calls: 20 });
  });

  test("a child's capability is signed, and its links lead from the root's subject to its own", async () => {
    const { child } = await open();
    const parent = await child("root", "a", { expiresInMs: 60_000 });
    const { capability } = await child(parent.id, "b", { expiresInMs: 3_600_000 });
    expect([hasValidSignature(capability), hasValidLinks(capability)]).toEqual([true, true]);
    expect(capability.delegation_chain.at(-1)).toMatchObject({
      capability_id: parent.capability.id,
      delegator: parent.capability.subject,
      delegatee: capability.subject,
    });
    expect(capability.expires_at).toBe(parent.capability.expires_at);
  });

  test("depth and number are as stated, and an expired child frees its place but keeps its spend", async () => {
    const { books, child } = await open({ delegation: { depth: 1, children: 1 } });
    await child("root", "a", { expiresInMs: 1000 });
    await books.spend("root/a", USD);
    await expect(child("root/a", "deep")).rejects.toThrow(/depth of 1/);
    await expect(child("root", "b")).rejects.toThrow(/1 delegated agents at a time/);
    await expect(child("root", "a")).rejects.toThrow(/is taken/);

    setClock(START + 1000);
    expect((await books.ask("root/a", 1)).refusal.code).toBe("expired");
    await child("root", "a");
    expect(await books.budget("root/a")).toMatchObject({ spent: "1.00", state: "active" });
    expect((await books.ask("root/a", 1, { caller: { agent: "root/a", keyEpoch: 0 } })).refusal.code).toBe("revoked");
  });

  test("a revocation reaches a descendant's waiting call, and stops further delegation", async () => {
    const { books, child } = await open({ waitMs: 20_000 });
    await child("root", "a").then(({ id }) => child(id, "b"));
    await books.hold("root", 2 * USD);
    const waiting = books.ask("root/a/b", USD);
    await books.hold("root", 0);
    await books.ledger.commit(revoke, { agent: "root/a" });
    expect((await waiting).refusal.code).toBe("revoked");
    await expect(child("root/a", "c")).rejects.toMatchObject({ code: "revoked" });
  });

  test("a child follows its sponsor into a new family and a narrower scope", async () => {
    const { books, child } = await open();
    await child("root", "a");
    await books.apply({
      top: { limit: 2 * USD },
      root: { limit: USD, parent: "top", allow: [{ server: "models", tool: "m" }] },
    });
    await books.spend("root/a", USD);
    expect(await books.budget("top")).toMatchObject({ spent: "1.00" });
    expect((await books.ask("root/a", 1)).refusal.code).toBe("budget");
    expect((await books.ask("root/a", 0, { request: { tool: "other" } })).refusal.code).toBe("scope");
  });

  test("the number of calls is a family's, and a call that was not sent is not counted", async () => {
    const { books, child } = await open({ maxCalls: 2, per: "day" });
    await child("root", "a", { expiresInMs: 48 * 3_600_000 });
    await books.close(await books.hold("root/a", 1), { kind: "not_sent", reason: "refused" });
    await books.close(await books.hold("root/a", 1), completed(0));
    await books.hold("root", 1);
    expect((await books.ask("root/a", 1)).refusal.message).toMatch(
      /root has made all 2 .* resets at 2027-03-02T00:00:00Z/,
    );
    setClock("2027-03-02T00:00:00Z");
    expect((await books.ask("root/a", 1)).status).toBe("held");
  });

  test("a rate is a family's, across processes, and says when to come back", async () => {
    const { books, child, another } = await open({ rate: { count: 3, perMs: 60_000 } });
    await child("root", "a");
    const other = await another();
    await Promise.all([books.hold("root", 1), other.hold("root/a", 1), other.hold("root", 1)]);
    expect((await books.ask("root/a", 1)).refusal).toMatchObject({ code: "rate_limit", retryAfterSeconds: 20 });
    setClock(START + 20_000);
    expect([(await books.ask("root", 1)).status, (await books.ask("root", 1)).status]).toEqual(["held", "refused"]);
  });

  test("an agent that must prepay, or whose ancestor must, is refused with no adapter", async () => {
    const { books, child } = await open({ mustPrepay: true });
    await child("root", "a");
    expect((await books.ask("root/a", 1)).refusal.code).toBe("prepayment_required");
  });
}
