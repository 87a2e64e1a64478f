import { expect, onTestFinished, test, vi } from "vitest";
import { LEASE_MS, MAX_UNDECIDED_CALLS_PER_AGENT } from "../../src/core/limits.js";
import { Kernel } from "../../src/kernel/kernel.js";
import { listHolds } from "../../src/ledger/hold-status.js";
import { gate } from "../support/gateway.js";
import {
  completed,
  newSqliteStore,
  requestFor,
  setClock,
  testLedger,
  USD,
  withTransactions,
} from "../support/ledger.js";

/** A kernel whose next commits go wrong as `faults` say: each is given the real commit, to run or not. */
async function kernelWithFaults() {
  const faults = [];
  const faulty = (store) =>
    withTransactions(store, (transaction) => ({
      commit(changes) {
        const fault = changes.tables.some(({ table }) => table.name === "holds") ? faults.shift() : undefined;
        return (fault ?? ((commit) => commit()))(() => transaction.commit(changes));
      },
    }));
  const books = await testLedger(await newSqliteStore(), { a: { limit: USD } }, faulty);
  const kernel = new Kernel(books.ledger, { revision: 1, guards: { check: () => [] }, refresh: async () => {} });
  onTestFinished(() => kernel.stop());
  const dispatch = vi.fn(async () => completed(0.25 * USD));
  const run = () =>
    kernel.run({ agent: "a" }, () => ({
      request: requestFor(),
      input: { arguments: {}, sizeBytes: 2 },
      quote: { units: USD / 2 },
      dispatch,
    }));
  return { books, kernel, faults, dispatch, run };
}

const succeed = (commit) => commit();
const fail = () => Promise.reject(new Error("disk I/O error"));
const loseAnswer = (commit) => commit().then(fail);

test("the hold is durable before dispatch, and the receipt before the result", async () => {
  const { books, dispatch, run } = await kernelWithFaults();
  let heldAtDispatch;
  dispatch.mockImplementation(async () => {
    heldAtDispatch = (await books.budget("a")).held;
    return completed(0);
  });
  const { receipt } = await run();
  expect(heldAtDispatch).toBe("0.50");
  expect((await books.receipts()).at(-1).id).toBe(receipt.id);
});

test.each([fail, loseAnswer])(
  "when the hold's commit goes wrong, nothing is sent and nothing stays held (%#)",
  async (fault) => {
    const { books, faults, dispatch, run } = await kernelWithFaults();
    faults.push(fault);
    await expect(run()).rejects.toThrow(/ledger is unavailable: disk I\/O error\. Nothing was sent/);
    expect(dispatch).not.toHaveBeenCalled();
    await run();
    expect(await books.budget("a")).toMatchObject({ spent: "0.25", held: "0.00" });
  },
);

test.each([fail, loseAnswer])("when the closing commit goes wrong, the cost is recorded once (%#)", async (fault) => {
  const { books, faults, dispatch, run } = await kernelWithFaults();
  faults.push(succeed, fault);
  const { receipt } = await run();
  expect(dispatch).toHaveBeenCalledTimes(1);
  expect((await books.receipts()).slice(1).map(({ id }) => id)).toEqual([receipt.id]);
  expect(await books.budget("a")).toMatchObject({ spent: "0.25", held: "0.00" });
});

test("a call whose nonce cannot be signed is not sent, and nothing stays held", async () => {
  const { books, dispatch, run } = await kernelWithFaults();
  const { keyring } = books.ledger;
  books.ledger.keyring = { signerFor: () => expect.unreachable("no key") };
  await expect(run()).rejects.toThrow(/no key/);
  books.ledger.keyring = keyring;
  await run();
  expect(dispatch).toHaveBeenCalledTimes(1);
  expect(await books.budget("a")).toMatchObject({ spent: "0.25", held: "0.00" });
});

test("a dispatch that throws is an unknown outcome, and its message is not stored", async () => {
  const { books, dispatch, run } = await kernelWithFaults();
  dispatch.mockRejectedValue(new Error("my secret prompt"));
  const { outcome, receipt } = await run();
  expect(outcome.kind).toBe("unknown");
  expect(receipt.json).not.toContain("secret");
  expect(await listHolds(books.ledger)).toMatchObject([{ state: "unknown", amount: "0.50" }]);
});

function ageProcess() {
  const uptime = process.uptime;
  const spy = vi.spyOn(process, "uptime").mockImplementation(() => uptime() + LEASE_MS / 1000);
  onTestFinished(() => spy.mockRestore());
}

test.each([
  ["its date", () => setClock(Date.now() + LEASE_MS)],
  ["its age alone", ageProcess],
])("a process paused past its lease does not dispatch on the old hold, as told by %s", async (_clock, pause) => {
  const { books, faults, dispatch, run } = await kernelWithFaults();
  faults.push((commit) => commit().then(pause));
  await run();
  const [, abandoned, served] = await books.receipts();
  expect([abandoned.decision.verdict, served.decision.verdict]).toEqual(["cancelled", "allow"]);
  expect(dispatch.mock.calls.map(([{ nonce }]) => nonce)).toEqual([served.metadata.execution_nonce]);
});

test("draining refuses new calls and waits for those in flight", async () => {
  const { books, kernel, dispatch, run } = await kernelWithFaults();
  const answer = gate();
  dispatch.mockImplementation(() => answer.opened.then(() => completed(1)));
  const inFlight = run();
  const drained = kernel.drain().then(() => books.budget("a"));
  await expect(run()).rejects.toMatchObject({ code: "shutting_down" });
  answer.open();
  expect(await drained).toMatchObject({ spent: "0.000001", held: "0.00" });
  await inFlight;
});

test("one agent's calls cannot take more than their share of the queue", async () => {
  const { kernel, dispatch } = await kernelWithFaults();
  const plan = () => ({
    request: requestFor(),
    input: { arguments: {}, sizeBytes: 2 },
    quote: { units: 9 * USD },
    dispatch,
  });
  const calls = Array.from({ length: MAX_UNDECIDED_CALLS_PER_AGENT + 1 }, () =>
    kernel.run({ agent: "a" }, plan).catch(({ code }) => code),
  );
  expect(await Promise.race(calls)).toBe("overloaded");
  expect((await Promise.all(calls)).filter((code) => code === "budget")).toHaveLength(MAX_UNDECIDED_CALLS_PER_AGENT);
});
