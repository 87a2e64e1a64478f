import { expect, test } from "vitest";
import { correctTopUp, topUp } from "../../../src/ledger/rules/adjustments.js";
import { completed, setClock, testLedger, USD } from "../../support/ledger.js";

export function windowRules(newStore) {
  const open = async (moment, agents) => {
    setClock(moment);
    return testLedger(await newStore(), agents);
  };

  test.each([
    ["day", "Asia/Tokyo", "2027-03-01T15:00:00Z", "2027-03-02T15:00:00Z"],
    ["day", "Europe/Berlin", "2027-03-27T23:00:00Z", "2027-03-28T22:00:00Z"],
    ["day", "America/Havana", "2027-11-07T04:00:00Z", "2027-11-08T05:00:00Z"],
    ["day", "America/Santiago", "2027-09-05T04:00:00Z", "2027-09-06T03:00:00Z"],
    ["hour", "Asia/Kathmandu", "2027-03-01T10:15:00Z", "2027-03-01T11:15:00Z"],
    ["hour", "Europe/Berlin", "2027-10-31T00:00:00Z", "2027-10-31T01:00:00Z"],
    ["week", "America/New_York", "2027-03-08T05:00:00Z", "2027-03-15T04:00:00Z"],
    ["month", "UTC", "2028-02-01T00:00:00Z", "2028-03-01T00:00:00Z"],
  ])("a budget per %s in %s runs from %s to %s", async (per, timezone, start, end) => {
    const books = await open(Date.parse(end) - 1000, { a: { limit: USD, per, timezone } });
    expect((await books.spend("a", USD)).metadata.budgets).toEqual([{ name: "a", window: `${start}/${end}` }]);
    expect((await books.ask("a", 1)).refusal.message).toContain(`resets at ${end}`);
    setClock(end);
    expect((await books.ask("a", USD)).status).toBe("held");
  });

  test("a hold closes against the window that it debited", async () => {
    const books = await open("2027-03-01T23:59:00Z", {
      team: { limit: 9 * USD },
      a: { limit: USD, per: "day", parent: "team" },
    });
    const hold = await books.hold("a", USD);
    setClock("2027-03-02T00:01:00Z");
    await books.spend("a", 0.25 * USD);
    await books.close(hold, completed(0.5 * USD));
    expect(await books.budget("a")).toMatchObject({ spent: "0.25", held: "0.00" });
    expect(await books.budget("team")).toMatchObject({ spent: "0.75", held: "0.00" });
    setClock("2027-03-01T23:59:30Z");
    expect(await books.budget("a")).toMatchObject({ spent: "0.50", held: "0.00" });
  });

  test("changing the period, the zone, the parent or the limit, or removing the agent, resets nothing", async () => {
    const books = await open("2027-03-01T10:00:00Z", { a: { limit: USD, per: "day" } });
    await books.spend("a", 0.25 * USD);
    setClock("2027-03-02T10:00:00Z");
    await books.spend("a", 0.5 * USD);
    setClock("2027-03-02T16:00:00Z");
    const spentUnder = async (agents) => (await books.apply(agents)) && (await books.budget("a")).spent;
    expect(await spentUnder({ a: { limit: USD, per: "day", timezone: "Asia/Tokyo" } })).toBe("0.50");
    expect(await spentUnder({ a: { limit: USD, per: "month" } })).toBe("0.75");
    expect(await spentUnder({ team: { limit: 5 * USD }, a: { limit: 2 * USD, parent: "team" } })).toBe("0.75");
    await books.apply({ b: { limit: USD } });
    expect((await books.ask("a", 1)).refusal.message).toMatch(/no longer in the config/);
    expect(await spentUnder({ a: { limit: USD } })).toBe("0.75");
  });

  test("a top-up lasts until its window ends", async () => {
    const books = await open("2027-03-01T10:00:00Z", { a: { limit: USD, per: "day" } });
    await books.ledger.commit(topUp, { agent: "a", units: USD });
    await books.spend("a", 2 * USD);
    setClock("2027-03-02T10:00:00Z");
    expect(await books.budget("a")).toMatchObject({ limit: "1.00", spent: "0.00" });
  });

  test("a top-up can be lowered, never below zero, and only in its own window", async () => {
    const books = await open("2027-03-01T10:00:00Z", { a: { limit: USD, per: "day" } });
    const added = await books.ledger.commit(topUp, { agent: "a", units: 5000 * USD });
    const lower = (units, { json } = added) => books.ledger.commit(correctTopUp, { receipt: JSON.parse(json), units });
    const correction = await lower(50 * USD);
    await expect(lower(50 * USD)).rejects.toThrow("is USD 50.00, and can only be lowered");
    await expect(lower(0, correction)).rejects.toThrow("the top-up's own receipt");
    expect(await books.budget("a")).toMatchObject({ limit: "51.00", topped_up: "50.00" });
    expect((await books.ask("a", 52 * USD)).refusal.code).toBe("budget");

    setClock("2027-03-02T10:00:00Z");
    await lower(0);
    expect((await books.budget("a")).limit).toBe("1.00");
    await books.apply({ a: { limit: USD, per: "month" } });
    expect((await books.budget("a")).limit).toBe("1.00");
  });

  test("only an explicit apply goes back to a superseded policy, and a stale quote is not used", async () => {
    const [first, second] = [{ a: { limit: USD } }, { a: { limit: 2 * USD } }];
    const books = await open("2027-03-01T10:00:00Z", first);
    expect(await books.apply(second, "start")).toMatchObject({ status: "applied", changed: ["a"] });
    expect(await books.ask("a", 1, { policyRevision: 1 })).toEqual({ status: "stale" });
    expect(await books.apply(first, "start")).toEqual({ status: "superseded" });
    expect((await books.budget("a")).limit).toBe("2.00");
    await books.apply(first);
    expect((await books.budget("a")).limit).toBe("1.00");
  });
}
