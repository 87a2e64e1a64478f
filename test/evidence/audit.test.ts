import fc from "fast-check";
import { expect, test } from "vitest";
import { SeedSigner } from "../../src/core/signer.js";
import { Repeats } from "../../src/evidence/audit/repeats.js";
import { checkpointNow } from "../../src/evidence/log/checkpoints.js";
import { correctCharge, correctTopUp, settleHold, topUp } from "../../src/ledger/rules/adjustments.js";
import { BOUNDARIES } from "../../src/receipts/index.js";
import { simulate } from "../simulation/simulate.js";
import { completed, newSqliteStore, setClock, signer, testLedger, USD } from "../support/ledger.js";
import { auditLines, expectHonest, exportOf, forge } from "./support.js";

const stranger = new SeedSigner("08".repeat(32));
const named = ({ findings }) => findings.map(({ kind, line }) => [kind, line]);

/** The config, and then five calls of USD 0.10. */
async function smallLog(agents = { team: { limit: 9 * USD }, fixer: { parent: "team", limit: USD / 2, per: "day" } }) {
  setClock("2027-03-10T12:00:00Z");
  const books = await testLedger(await newSqliteStore(), agents);
  for (let call = 0; call < 5; call++) await books.spend("fixer", USD / 10);
  const [{ note }, lines] = [await checkpointNow(books.ledger), await exportOf(books.ledger)];
  return { books, note, lines, receipts: await books.receipts() };
}

test("a whole export passes, however it is laid out, and gives each budget's spend", async () => {
  const { note, receipts } = await smallLog();
  expect(
    await auditLines(
      receipts.map((it) => JSON.stringify(it, null, 2)),
      note,
    ),
  ).toMatchObject({
    ok: true,
    charged: USD / 2,
    overruns: [],
    budgets: [
      { name: "team", window: "life", limit: 9 * USD, spent: USD / 2 },
      { name: "fixer", window: "2027-03-10T00:00:00Z/2027-03-11T00:00:00Z", limit: USD / 2, spent: USD / 2 },
    ],
  });
});

test.for([
  ["removed", (lines) => lines.toSpliced(2, 1), "ReceiptMissing", 3],
  ["removed from the end", (lines) => lines.slice(0, -1), "ReceiptMissing", undefined],
  [
    "altered",
    (lines) => lines.with(2, lines[2].replace('"cost_charged":100000', '"cost_charged":1')),
    "ReceiptAltered",
    3,
  ],
  ["doubled", (lines) => lines.toSpliced(4, 0, lines[1]), "ReceiptDoubled", 5],
  ["doubled past the checkpoint", (lines) => [...lines, lines[5]], "ReceiptDoubled", 7],
  ["reordered", (lines) => lines.with(2, lines[3]).with(3, lines[2]), "ReceiptReordered", 4],
])("a receipt that is %s is named, and nothing else is", async ([, change, kind, line]) => {
  const { note, lines } = await smallLog();
  const result = await auditLines(change(lines), note);
  expect([result.ok, named(result)]).toEqual([false, [[kind, line]]]);
  expect(result.charged).toBeLessThanOrEqual(USD / 2);
});

test("a forked log is named, by its own checkpoint's rival or by an earlier one", async () => {
  const { note, receipts } = await smallLog();
  const [fork, itsNote] = forge([...receipts.with(3, receipts[4]).with(4, receipts[3]), receipts[0]]);
  expect((await auditLines(fork, itsNote)).ok).toBe(true);
  expect(named(await auditLines(fork, [note, itsNote]))).toEqual([["LogForked", undefined]]);
});

test("receipts newer than the checkpoint are checked, and not said to be covered", async () => {
  const { books, note } = await smallLog();
  await books.ask("fixer", USD);
  expect(await auditLines(await exportOf(books.ledger), note)).toMatchObject({ ok: true, receipts: 7, covered: 6 });
});

test("a stranger's key, checkpoint or receipt fails, and so does an empty export", async () => {
  const { note, lines, receipts } = await smallLog();
  const [theirLines, theirNote] = forge(
    receipts.map((it) => ({ ...it, kernel_key: stranger.publicKey })),
    stranger,
  );
  expect(named(await auditLines(lines, note, stranger.publicKey))).toEqual([["SignerNotAdmitted", undefined]]);
  expect(named(await auditLines(lines, theirNote))).toEqual([["CheckpointSignatureInvalid", undefined]]);
  expect(named(await auditLines(lines.with(2, theirLines[2]), note))).toEqual([["SignerNotAdmitted", 3]]);
  expect(named(await auditLines(lines.with(0, theirLines[0]), note))).toEqual([["SignerNotAdmitted", 2]]);
  expect(named(await auditLines([], note))).toContainEqual(["ReceiptMissing", undefined]);
});

test.for([
  ["counts a call twice", (all) => all.splice(4, 1, all[2]), ["HoldCountedTwice", "NonceCountedTwice"]],
  ["admits past the limit", (all) => all[0].metadata.ledger_event.terms[1].limit_units--, ["LimitExceeded"]],
  ["leaves out the parent's budget", (all) => all[2].metadata.budgets.pop(), ["WrongBudget"]],
  [
    "invents a time zone",
    (all) => (all[0].metadata.ledger_event.terms[1].timezone = "Mars/Olympus"),
    Array(5).fill("WrongBudget"),
  ],
  [
    "invents a window",
    (all) => Object.assign(all[2].metadata.budgets[0], { window: "2027-03-10T11:00:00Z/2027-03-11T00:00:00Z" }),
    ["WrongBudget"],
  ],
  [
    "charges on an advisory receipt",
    (all) => Object.assign(all[2], BOUNDARIES.advisory_only.marks, { decision: undefined }),
    ["SpendNotAuthoritative"],
  ],
  [
    "charges with no nonce link",
    (all) => delete all[2].metadata.budget_authority.execution_nonce_id,
    ["SpendNotAuthoritative"],
  ],
  [
    "signs a limit that is no number",
    (all) => all.push({ ...all[0], metadata: { ledger_event: { terms: [{ name: "fixer", limit_units: "x" }] } } }),
    ["ReceiptAltered"],
  ],
])("a kernel that %s is caught, though it signs everything", async ([, change, kinds]) => {
  const { receipts } = await smallLog();
  change(receipts);
  const { findings } = await auditLines(...forge(receipts));
  expect(findings.map(({ kind }) => kind).sort()).toEqual(kinds);
});

test("a hold that is settled twice is caught", async () => {
  const { books } = await smallLog({ fixer: { limit: USD } });
  const holdId = await books.hold("fixer", 100);
  await books.close(holdId, { kind: "unknown", reason: "lost" });
  await books.ledger.commit(settleHold, { holdId, units: 0 });
  const receipts = await books.receipts();
  expect(named(await auditLines(...forge([...receipts, receipts.at(-1)])))).toEqual([["HoldCountedTwice", 9]]);
});

test("an overrun is named and passes, but does not excuse a call that is admitted after it", async () => {
  const { books } = await smallLog({ fixer: { limit: USD } });
  const inFlight = await books.hold("fixer", USD / 10);
  await books.close(await books.hold("fixer", USD / 10), completed(USD));
  await books.close(inFlight, completed(USD / 10));
  const { overruns } = await expectHonest(books.ledger);
  expect(overruns).toEqual([
    { name: "fixer", window: "life", limit: USD, spent: 1.6 * USD, held: 0, unheld: 0.9 * USD },
  ]);

  const receipts = await books.receipts();
  receipts.at(-1).metadata.held_after = receipts.length - 1;
  expect(named(await auditLines(...forge(receipts)))).toEqual([["LimitExceeded", 9]]);
});

test("a limit lowered under a call in flight passes, and a call admitted under the lower one does not", async () => {
  const { books } = await smallLog({ fixer: { limit: USD } });
  const inFlight = await books.hold("fixer", USD / 10);
  await books.apply({ fixer: { limit: USD / 10 } });
  await books.close(inFlight, completed(USD / 10));
  expect((await expectHonest(books.ledger)).overruns).toMatchObject([{ limit: USD / 10, spent: 0.6 * USD, unheld: 0 }]);

  const receipts = await books.receipts();
  receipts.at(-1).metadata.held_after++;
  expect(named(await auditLines(...forge(receipts)))).toEqual([["LimitExceeded", 8]]);
});

test.each([
  ["month", 7],
  [undefined, 19],
])("after months by the day, a budget by the %s counts all that its window holds", async (per, calls) => {
  setClock("2027-01-01T12:00:00Z");
  const books = await testLedger(await newSqliteStore(), { fixer: { limit: 50 * USD, per: "day" } });
  for (let day = 0; day < 90; day += 5) {
    setClock(Date.UTC(2027, 0, 2 + day, 12));
    await books.spend("fixer", USD);
  }
  await books.apply({ fixer: { limit: 50 * USD, per } });
  await books.spend("fixer", USD);
  expect((await books.budget("fixer")).spent).toBe(`${calls}.00`);
  expect((await expectHonest(books.ledger)).budgets.at(-1).spent).toBe(calls * USD);
});

const HOUR_MS = 3_600_000;
const budget = fc.record({
  limit: fc.constantFrom(50, 200, 400),
  per: fc.constantFrom(undefined, "hour", "day", "month"),
  timezone: fc.constantFrom("UTC", "Asia/Kathmandu", "America/New_York"),
});
const config = fc
  .tuple(budget, budget, fc.boolean())
  .map(([team, fixer, isChild]) => ({ team, fixer: isChild ? { ...fixer, parent: "team" } : fixer }));
const step = fc.record({
  action: fc.constantFrom(
    "hold",
    "hold",
    "hold",
    "reserve",
    "close",
    "close",
    "close",
    "lose",
    "settle",
    "correct",
    "topUp",
    "takeBack",
    "apply",
    "jump",
  ),
  agent: fc.constantFrom("team", "fixer", "fixer"),
  units: fc.integer({ min: 0, max: 90 }),
  hours: fc.constantFrom(-2, -0.3, 0.3, 1, 7, 30),
  config,
});

test("any honest ledger passes, through changes of limit, period, zone, parent and clock", async () => {
  const play = async (first, steps) => {
    setClock("2027-03-30T22:10:00Z");
    const books = await testLedger(await newSqliteStore(), first);
    const [open, ended, topUps] = [[], [], []];
    const take = async (...call) => open.push(...[(await books.ask(...call)).nonce?.reserved_hold_id].filter(Boolean));
    const end = (holdId, outcome) => holdId && ended.push(holdId) && books.close(holdId, outcome);
    const refusable = (operation, input) =>
      books.ledger.commit(operation, input).catch((error) => void expect(error.name).toBe("UsageError"));
    for (const { action, agent, units, hours, config } of steps) {
      const holdId = ended[units % ended.length] ?? "none";
      if (action === "hold" || action === "reserve") await take(agent, units, { isUndriven: action === "reserve" });
      if (action === "close") await end(open.splice(units % open.length, 1)[0], completed(units));
      if (action === "lose") await end(open.shift(), { kind: "unknown", reason: "lost" });
      if (action === "settle") await refusable(settleHold, { holdId, units: units % 20 });
      if (action === "correct") await refusable(correctCharge, { holdId, units });
      if (action === "topUp") topUps.push(await refusable(topUp, { agent, units }));
      const added = action === "takeBack" && topUps[units % topUps.length]?.json;
      if (added) await refusable(correctTopUp, { receipt: JSON.parse(added), units: units % 20 });
      if (action === "apply") await books.apply(config);
      if (action === "jump") setClock(Date.now() + hours * HOUR_MS);
    }
    for (const holdId of open) await books.close(holdId, completed(1));
    const { findings } = await auditLines(await exportOf(books.ledger), (await checkpointNow(books.ledger)).note);
    expect(findings).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(config, fc.array(step, { minLength: 60, maxLength: 60 }), play), {
    seed: 8,
    numRuns: Number(process.env.SEEDS ?? 12),
    endOnFailure: true,
  });
}, 600_000);

test("a ledger passes whose top-up was taken back after it had been spent", async () => {
  const books = await testLedger(await newSqliteStore(), { a: { limit: 10 } });
  const { json } = await books.ledger.commit(topUp, { agent: "a", units: 90 });
  const holdId = await books.hold("a", 80);
  await books.ledger.commit(correctTopUp, { receipt: JSON.parse(json), units: 5 });
  await books.close(holdId, completed(80));
  const result = await auditLines(await exportOf(books.ledger), (await checkpointNow(books.ledger)).note);
  expect(result.findings).toEqual([]);
  expect(result.budgets).toMatchObject([{ name: "a", limit: 15, spent: 80 }]);
});

test("the simulation's ledgers pass, with their crashes, late results and delegations", async () => {
  for (let seed = 1; seed <= Number(process.env.SEEDS ?? 6); seed++) {
    const store = await newSqliteStore();
    await simulate(async () => store, seed);
    const { ledger } = await testLedger(store, {});
    const result = await auditLines(await exportOf(ledger), (await checkpointNow(ledger)).note, signer.publicKey);
    expect([seed, result.findings]).toEqual([seed, []]);
    expect(result.charged).toBeGreaterThan(0);
  }
}, 600_000);

test("a repeat is found among more ids than are kept in memory", () => {
  const repeats = new Repeats();
  for (let line = 1; line <= 80_000; line++) repeats.add(`hold ${line % 79_999}`, line);
  expect([...repeats.found()]).toEqual([{ id: "hold 1", firstLine: 1, line: 80_000 }]);
  repeats.discard();
});
