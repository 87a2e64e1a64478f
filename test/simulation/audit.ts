import assert from "node:assert/strict";
import { formatAmount } from "../../src/core/money.js";
import { countPendingApprovals, findApproval, pendingApprovals } from "../../src/ledger/approval-status.js";
import { findReceipt, newestReceipts, receiptPages } from "../../src/ledger/history.js";
import { callHoldTotals, listHolds } from "../../src/ledger/hold-status.js";
import { approvals } from "../../src/ledger/rows.js";
import { allBudgets } from "../../src/ledger/status.js";
import { checkAuthoritativeSpend, verifyReceipt } from "../../src/receipts/index.js";
import { spentBy } from "../../src/receipts/receipt.js";
import { signer } from "../support/ledger.js";

/** Asks the store what an operator would, and compares each answer with the model's. */
export async function audit(run, { ledger }) {
  // Listing the holds can sweep, so it goes first.
  await auditHolds(run, ledger);
  await auditBudgets(run, ledger);
  await auditApprovals(run, ledger);
  await auditSearches(run, ledger);
}

async function auditHolds({ model }, ledger) {
  const listed = (await listHolds(ledger)).map(({ id, state, agent, amount }) => [id, state, agent, amount]);
  const shown = { open: "open", reserved: "open", unknown: "unknown" };
  const held = [...model.calls.values()].filter(({ state }) => shown[state]);
  assert.deepEqual(
    listed,
    held.map(({ id, state, agent, units }) => [id, shown[state], agent, formatAmount(units)]).sort(),
  );
  const totals = { open: { count: 0, units: 0 }, unknown: { count: 0, units: 0 } };
  for (const { state, units } of held) {
    totals[shown[state]].count++;
    totals[shown[state]].units += units;
  }
  assert.deepEqual(await callHoldTotals(ledger), totals);
}

async function auditBudgets({ model, world }, ledger) {
  const listed = (await allBudgets(ledger)).map((it) => [it.name, it.calls, it.limit, it.spent, it.held, it.spendable]);
  const expected = Object.keys(model.agents).map((name) => {
    const { calls, limit, spent, open, kept } = model.budget(name, world.nowMs);
    const free = Math.min(...model.lineage(name).map((member) => model.budget(member, world.nowMs).free));
    return [name, calls, ...[limit, spent, open + kept, Math.max(0, free)].map(formatAmount)];
  });
  assert.deepEqual(listed.sort(), expected.sort());
}

async function auditApprovals({ model, world }, ledger) {
  const live = [...model.approvals.values()].filter(({ expiresMs }) => world.nowMs < expiresMs);
  const brief = ({ id, agent, state }) => [id, agent, state];
  const stored = await ledger.read(({ books }) => books.select(approvals));
  const storedLive = stored.filter(({ expiresMs }) => Date.now() < expiresMs);
  assert.deepEqual(storedLive.map((it) => brief({ ...it, id: it.approvalId })).sort(), live.map(brief).sort());
  for (const approval of live) assert.deepEqual(brief(await findApproval(ledger, approval.id)), brief(approval));
  const pending = live.filter(({ state }) => state === "pending");
  assert.deepEqual((await pendingApprovals(ledger)).map(brief), pending.map(brief).sort());
  assert.equal(await countPendingApprovals(ledger), pending.length);
}

async function auditSearches({ model, world: { dice } }, ledger) {
  const sample = dice.pick(model.log);
  const perhaps = (value) => (dice.percent(50) ? (value ?? undefined) : undefined);
  const [agent, outcome, since] = [sample.agent, sample.outcome, sample.at].map(perhaps);
  const page = { before: 1 + dice.below(2 * model.log.length), limit: 1 + dice.below(20) };
  const found = [];
  for await (const { seq } of newestReceipts(ledger, { agent, outcome, since }, page)) found.push(seq);
  const matches = (it) =>
    it.seq < page.before &&
    it.agent === (agent ?? it.agent) &&
    it.outcome === (outcome ?? it.outcome) &&
    it.at >= (since ?? 0);
  const expected = model.log.filter(matches).map(({ seq }) => seq);
  assert.deepEqual(found, expected.reverse().slice(0, page.limit));
  assert.equal((await findReceipt(ledger, dice.pick([sample.id.slice(0, 16), sample.short_id]))).json, sample.json);

  // One receipt an audit, since checking them all would take most of a seed's time.
  const receipt = JSON.parse(sample.json);
  const isSpend = sample.outcome === "allow" && model.calls.has(sample.short_id.replace("rcpt-", "hold-"));
  assert.equal(checkAuthoritativeSpend(receipt, signer.publicKey).ok, isSpend);
  if (!isSpend) assert(verifyReceipt(receipt, signer.publicKey).ok);
}

/** With every hold closed, the log is whole, and it and the provider's bill agree on each call. */
export async function auditLog({ model, served }, { ledger }) {
  const stored = [];
  for await (const page of receiptPages(ledger)) stored.push(...page);
  assert.deepEqual(
    stored.map(({ seq, json }) => [seq, json]),
    model.log.map(({ json }, index) => [index + 1, json]),
  );
  const onReceipts = new Map();
  for (const receipt of stored.map(({ json }) => JSON.parse(json))) {
    const { hold_id } = receipt.metadata.budget_authority ?? receipt.metadata.ledger_event ?? {};
    onReceipts.set(hold_id, (onReceipts.get(hold_id) ?? 0) + spentBy(receipt));
  }
  for (const { id, spent } of model.calls.values()) {
    const { billed = 0, withinHold = 0 } = served.get(id) ?? {};
    assert.equal(onReceipts.get(id), spent, `the receipts of ${id}`);
    assert(spent === billed || spent === withinHold, `${id} was charged ${spent} and billed ${billed}`);
  }
}
