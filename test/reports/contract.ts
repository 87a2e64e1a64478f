import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { RECEIPT_PAGE_SIZE, ROW_PAGE_SIZE } from "../../src/core/limits.js";
import { formatAmount } from "../../src/core/money.js";
import { pendingAlerts } from "../../src/evidence/alerts/outbox.js";
import { alertWatcher } from "../../src/evidence/alerts/watcher.js";
import { ledgerFigures } from "../../src/evidence/reports/figures.js";
import { forecasts } from "../../src/evidence/reports/forecast.js";
import { Rollups } from "../../src/evidence/reports/rollups.js";
import { spendReport } from "../../src/evidence/reports/spend.js";
import { catchUp } from "../../src/ledger/follower.js";
import { newestReceipts } from "../../src/ledger/history.js";
import { correctCharge, settleHold, topUp } from "../../src/ledger/rules/adjustments.js";
import { delegate } from "../../src/ledger/rules/delegation.js";
import { allBudgets } from "../../src/ledger/status.js";
import { ReputationTally } from "../../src/market/reputation.js";
import { buyerReputations } from "../../src/project/market/receipts.js";
import { completed, setClock, testLedger, USD } from "../support/ledger.js";

const TEAM = { team: { limit: 1000 * USD }, a: { parent: "team", limit: 500 * USD }, b: { limit: 500 * USD } };
const HOUR_MS = 3_600_000;
const QUARTER_MS = HOUR_MS / 4;

/** What reports and alerts do on every store. */
export function reportsContract(newStore) {
  const start = async (agents = TEAM) => testLedger(await newStore(), agents);
  const rowsOf = async ({ ledger }, query, timezone = "UTC") => (await spendReport(ledger, timezone, query)).rows;

  test("an overrun, a correction and a settled hold count with the call's own model, session and day", async () => {
    setClock("2027-03-01T23:59:50Z");
    const books = await start();
    const request = (tool) => ({ request: { tool, sessionId: `in ${tool}` } });
    const [over, wrong, lost] = await Promise.all(
      ["over", "wrong", "lost"].map((m) => books.hold("a", USD, request(m))),
    );
    const reserved = await books.hold("a", USD, { ...request("reserved"), isUndriven: true });
    setClock("2027-03-02T00:00:10Z");
    await books.close(over, completed(3 * USD));
    await books.close(wrong, completed(USD));
    await books.close(lost, { kind: "unknown", reason: "cut off" });
    await rowsOf(books, {});
    setClock("2027-03-09T12:00:00Z");
    await books.ledger.commit(correctCharge, { holdId: wrong, units: USD / 4 });
    await books.ledger.commit(settleHold, { holdId: lost, units: USD / 2 });
    await books.ledger.commit(settleHold, { holdId: reserved, units: USD / 10 });

    const row = (model, spent, calls = 1) => ({
      day: "2027-03-01",
      model,
      session: `in ${model}`,
      spent,
      calls,
      refused: 0,
    });
    expect(await rowsOf(books, { by: ["day", "model", "session"] })).toEqual([
      row("over", "3.00"),
      row("lost", "0.50"),
      row("wrong", "0.25"),
      row("reserved", "0.10", 0),
    ]);
    expect((await books.budget("a")).spent).toBe("3.85");
  });

  test("any period, in any time zone, sums to what the calls in it cost", async () => {
    const firstMs = Date.parse("2027-03-25T00:00:00Z");
    setClock(firstMs);
    const books = await start();
    const minutes = fc.sample(fc.nat(12 * 24 * 60), { seed: 6, numRuns: 40, unbiased: true }).sort((a, b) => a - b);
    const calls = minutes.map((minute, index) => ({ atMs: firstMs + minute * 60_000, units: 1000 + index }));
    for (const { atMs, units } of calls) {
      setClock(atMs);
      await books.spend("a", units);
    }
    const zones = fc.constantFrom("UTC", "Europe/Berlin", "Asia/Kathmandu", "America/Los_Angeles");
    const quarters = fc.nat(12 * 96).map((quarter) => quarter * 900_000);
    const property = fc.asyncProperty(zones, quarters, quarters, async (timeZone, fromMs, lengthMs) => {
      const [since, until] = [new Date(firstMs + fromMs), new Date(firstMs + fromMs + lengthMs + 900_000)];
      const expected = new Map();
      for (const { atMs, units } of calls.filter(({ atMs }) => +since <= atMs && atMs < +until)) {
        const day = new Date(atMs).toLocaleDateString("sv", { timeZone });
        expected.set(day, (expected.get(day) ?? 0) + units);
      }
      const rows = await rowsOf(books, { by: "day", since, until }, timeZone);
      expect(rows.map(({ day, spent }) => [day, spent])).toEqual(
        [...expected].map(([day, sum]) => [day, formatAmount(sum)]),
      );
    });
    await fc.assert(property, { seed: 6, numRuns: 40, unbiased: true });
  });

  test("the hour that a clock shows twice is two rows, in order", async () => {
    setClock("2027-10-31T00:30:00Z");
    const books = await start();
    await books.spend("a", USD);
    setClock("2027-10-31T01:30:00Z");
    await books.spend("a", 2 * USD);
    expect(await rowsOf(books, { by: "hour" }, "Europe/Berlin")).toMatchObject([
      { hour: "2027-10-31T02:00+02:00", spent: "1.00" },
      { hour: "2027-10-31T02:00+01:00", spent: "2.00" },
    ]);
  });

  test("rollups of any depth, made by several processes at once, sum to what the calls cost", async () => {
    const firstMs = Date.parse("2027-03-01T00:00:00Z");
    const open = await newStore();
    const [one, other] = [await testLedger(open, TEAM), await testLedger(open, TEAM)];
    const call = fc.record({
      agent: fc.constantFrom("team", "a", "b"),
      tool: fc.constantFrom("x", "y"),
      session: fc.constantFrom("s", "t"),
    });
    const calls = [];
    for (const [index, { agent, tool, session }] of fc.sample(call, { seed: 6, numRuns: 90 }).entries()) {
      const start_ms = firstMs + Math.floor(index / 3) * QUARTER_MS;
      setClock(start_ms);
      const holdId = await one.hold(agent, USD, { request: { tool, sessionId: session } });
      await one.close(holdId, completed(1000 + index));
      calls.push({ holdId, start_ms, agent, resource: `/models/${tool}`, session, spent: 1000 + index });
      // A late correction makes a block reach back to an earlier time.
      if (index !== 70) continue;
      calls[4].spent = 7;
      await one.ledger.commit(correctCharge, { holdId: calls[4].holdId, units: 7 });
    }
    const [rollups, rival] = [one, other].map(({ ledger }) => new Rollups(ledger, [32, 8, 4]));
    await Promise.all([rollups.update(), rival.update(), rollups.update()]);

    const dimensions = fc.shuffledSubarray(["start_ms", "agent", "resource", "session"]);
    const property = fc.asyncProperty(dimensions, fc.nat(12), fc.nat(40), async (by, from, length) => {
      const period = { startMs: firstMs + from * QUARTER_MS, endMs: firstMs + (from + length) * QUARTER_MS };
      const keyOf = (row) => by.map((dimension) => row[dimension]).join();
      const expected = new Map();
      for (const it of calls.filter(({ start_ms }) => period.startMs <= start_ms && start_ms < period.endMs)) {
        const [spent, count] = expected.get(keyOf(it)) ?? [0, 0];
        expected.set(keyOf(it), [spent + it.spent, count + 1]);
      }
      const sums = await rollups.sums({ by, period });
      expect(sums.map((sum) => [keyOf(sum), [sum.spent, sum.calls]]).sort()).toEqual([...expected].sort());
    });
    await fc.assert(property, { seed: 6, numRuns: 100, unbiased: true });

    const queries = vi.spyOn(one.ledger, "query");
    await rollups.sums({ by: ["agent"] });
    expect(queries, "92 receipts are whole blocks, so none of them is read").not.toHaveBeenCalled();
  });

  test("a report can keep to a family or to the dearest, and counts refusals", async () => {
    const books = await start();
    await books.spend("team", USD);
    await books.spend("a", 2 * USD);
    await books.spend("b", 4 * USD);
    await books.ask("a", 900 * USD);
    expect(await rowsOf(books, { agent: "team" })).toEqual([
      { agent: "a", spent: "2.00", calls: 1, refused: 1 },
      { agent: "team", spent: "1.00", calls: 1, refused: 0 },
    ]);
    expect(await rowsOf(books, { top: 1 })).toMatchObject([
      { agent: "b", spent: "4.00" },
      { agent: "", spent: "3.00" },
    ]);
    await expect(rowsOf(books, { agent: "tema" })).rejects.toThrow("tema");
    await expect(rowsOf(books, { by: "hour", since: new Date(0) })).rejects.toThrow("32 days");
    const figures = await ledgerFigures(books.ledger);
    expect(figures.find(({ name }) => name === "refusals_total").samples).toContainEqual([{ agent: "a" }, 1]);
  });

  test("a reputation from the log's columns is the one from its family's whole receipts", async () => {
    setClock("2027-03-01T10:00:00Z");
    const books = await start({ a: { limit: 500 * USD }, "a-b": { limit: USD }, a0: { limit: USD } });
    await books.ledger.commit(delegate, { caller: { agent: "a" }, name: "child", limit: USD, keyHash: "made-up" });
    await Promise.all(["a", "a-b", "a0"].map((agent) => books.spend(agent, 1)));
    await Promise.all(Array.from({ length: RECEIPT_PAGE_SIZE + 20 }, (_, index) => books.spend("a/child", index % 5)));
    setClock("2027-03-02T09:00:00Z");
    await books.ask("a/child", 1, { request: { resource: { server: "forbidden", tool: "x" } } });
    await books.spend("a", 1);

    const tally = new ReputationTally("buyer", Date.now() / 1000);
    for (const receipt of await books.receipts())
      if (["a", "a/child"].includes(receipt.metadata.attribution?.agent)) tally.add(receipt);
    expect(tally.reputation.factors[0].reason).toBe("418 paid calls, 1 denied by scope or a guard");
    expect((await buyerReputations(books.ledger, ["a"])).get("a")).toEqual(tally.reputation);
  });

  test("a budget runs out at its recent pace, unless it resets first", async () => {
    setClock("2027-03-01T00:00:00Z");
    const monthly = (dollars) => ({ limit: dollars * USD, per: "month" });
    const books = await start({ ample: monthly(1000), idle: monthly(1), tight: monthly(50) });
    await Promise.all(["ample", "tight"].map((agent) => books.spend(agent, 20 * USD)));
    setClock("2027-03-03T00:00:00Z");
    expect(await forecasts(books.ledger, {})).toEqual([
      { name: "tight", per_day: "10.00", runs_out_at: "2027-03-06T00:00:00Z" },
      { name: "ample", per_day: "10.00" },
      { name: "idle", per_day: "0.00" },
    ]);
  });

  test("several pages of budgets are each listed, forecast and announced once", async () => {
    const names = Array.from({ length: 3 * ROW_PAGE_SIZE }, (_, index) => `agent${index}`);
    const termsAt = (index) => ({ limit: USD, per: [undefined, "day"][index % 2] });
    setClock("2027-03-01T10:00:00Z");
    const books = await start(Object.fromEntries(names.map((name, index) => [name, termsAt(index)])));
    await Promise.all(names.map((name) => books.spend(name, USD)));
    await catchUp(books.ledger, { ...(await alertWatcher(books.ledger, [80])), startAfter: 0 });
    const alerts = await books.ledger.read(pendingAlerts);
    expect(alerts.map(({ data }) => data.budget).sort()).toEqual(names.sort());
    expect((await allBudgets(books.ledger)).map(({ name, spent }) => [name, spent])).toEqual(
      names.map((name) => [name, "1.00"]),
    );
    expect((await forecasts(books.ledger, {})).map(({ name, per_day }) => [name, per_day])).toEqual(
      names.map((name) => [name, "96.00"]),
    );
  });

  test("a reputation and a filtered list take each of several pages of receipts once", async () => {
    const books = await start({ a: { limit: USD }, "a-b": { limit: USD } });
    for (const name of ["x", "y"])
      await books.ledger.commit(delegate, { caller: { agent: "a" }, name, limit: USD, keyHash: name });
    const callers = [...Array(RECEIPT_PAGE_SIZE + 1).fill("a/x"), "a", "a-b", "a/y", "a/y"];
    await Promise.all(callers.map((agent) => books.spend(agent, 1)));
    await books.ask("a/x", 2 * USD);
    expect((await buyerReputations(books.ledger, ["a"])).get("a").paid_calls).toBe(callers.length - 1);

    const listed = async (filter) => {
      const places = [];
      for await (const { seq } of newestReceipts(books.ledger, filter)) places.push(seq);
      expect(places).toEqual([...new Set(places)].sort((a, b) => b - a));
      return places.length;
    };
    expect(await listed({ agent: "a/x", outcome: "allow", since: 0 })).toBe(RECEIPT_PAGE_SIZE + 1);
    expect([await listed({ outcome: "deny" }), await listed({ agent: "a", outcome: "deny" })]).toEqual([1, 0]);
  });

  test("a threshold is announced once a window, and again only if a top-up moved it out of reach", async () => {
    setClock("2027-03-01T10:00:00Z");
    const books = await start({ alerts: { limit: 10 * USD, per: "hour" } });
    let seen = 0;
    const after = async (units) => {
      await books.spend("alerts", units);
      await catchUp(books.ledger, await alertWatcher(books.ledger, [80, 100]));
      const fresh = (await books.ledger.read(pendingAlerts)).slice(seen);
      seen += fresh.length;
      return fresh.map(({ data }) => data.threshold);
    };
    expect(await after(8 * USD - 1)).toEqual([]);
    expect(await after(1)).toEqual([80]);
    expect(await after(1)).toEqual([]);
    await books.ledger.commit(topUp, { agent: "alerts", units: 10 * USD });
    expect(await after(1)).toEqual([]);
    expect(await after(8 * USD)).toEqual([80]);
    setClock(Date.now() + HOUR_MS);
    await books.spend("alerts", 10 * USD);
    // The window has ended before anything looks at it.
    setClock(Date.now() + HOUR_MS);
    expect(await after(1)).toEqual([80, 100]);
  });
}
