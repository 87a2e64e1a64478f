/** What agents, the provider, tools and the operator do. Each action runs in one simulated process. */

import assert from "node:assert/strict";
import { hashJson, NO_CONTENT_HASH } from "../../src/core/hash.js";
import { LEASE_MS } from "../../src/core/limits.js";
import { toMoney } from "../../src/core/money.js";
import { APPROVAL_CONSTRAINT } from "../../src/grants/approval.js";
import { Hangup } from "../../src/kernel/call.js";
import { correctTopUp, settleHold, topUp } from "../../src/ledger/rules/adjustments.js";
import { setFrozen } from "../../src/ledger/rules/agents.js";
import { decideApproval } from "../../src/ledger/rules/approvals.js";
import { delegate } from "../../src/ledger/rules/delegation.js";
import { applyPolicy } from "../../src/ledger/rules/policy.js";
import { completed, requestFor, termsOf } from "../support/ledger.js";

const APPROVE_ABOVE = 40;

/** Only `root` never changes, so that what the provider served can be held against one figure. */
export function applyConfig({ world: { dice }, rootLimit }, { ledger }) {
  const waitMs = dice.pick([0, 120, 250]);
  const constraints = [{ constraint: { type: APPROVAL_CONSTRAINT, value: toMoney(APPROVE_ABOVE) } }];
  const document = {
    root: { limit: rootLimit, waitMs },
    team: { limit: dice.pick([200, 400]), parent: "root", per: "day", waitMs },
    a: { limit: dice.pick([100, 200]), parent: dice.pick(["team", "root"]), per: dice.pick(["hour", "day"]), waitMs },
    b: { limit: 200, parent: "team", waitMs, approvalWaitMs: waitMs, approveAbove: APPROVE_ABOVE, constraints },
  };
  const agents = termsOf(document).map(({ approveAbove: _, ...terms }) => terms);
  return ledger.commit(applyPolicy, { hash: hashJson(document), document, agents, occasion: "apply" });
}

/** A new request or, as from a client that heard nothing, an earlier one again. */
function someRequest({ world: { dice }, model, requests }, isCallerRun) {
  const earlier = requests.filter((request) => request.isCallerRun === isCallerRun);
  if (earlier.length > 0 && dice.percent(25)) return dice.pick(earlier);
  const number = requests.length;
  const [agent, units] = [dice.pick(Object.keys(model.agents)), 1 + dice.below(70)];
  requests.push({ number, agent, units, isCallerRun, requestId: dice.percent(60) ? `r${number}` : undefined });
  return requests[number];
}

function planOf({ number, units, requestId }) {
  const input = { arguments: {}, sizeBytes: 2 };
  return { request: requestFor({ requestId, parameters: { number } }), input, quote: { units } };
}

function mayHangUp({ world }) {
  const hangup = new Hangup();
  if (world.dice.percent(8)) world.turn({ afterMs: world.dice.below(40) }).then(() => hangup.happen());
  return hangup;
}

/** The other side's own record, which knows nothing of what the ledger believes. */
function serve(run, request, holdId, billed) {
  const { world, model, served, rootLimit } = run;
  world.check(() => {
    assert(["open", "reserved", "unknown"].includes(model.calls.get(holdId)?.state), "dispatched with nothing held");
    const isRepeat = request.requestId && [...served.values()].some((earlier) => earlier.request === request);
    assert(!isRepeat && !served.has(holdId), "dispatched twice");
    served.set(holdId, { request, billed, withinHold: Math.min(billed, request.units) });
    const granted = model.topUps.reduce(
      (sum, { budgets, units }) => sum + (budgets[0] === "root" ? Math.max(0, units) : 0),
      0,
    );
    const total = [...served.values()].reduce((sum, { withinHold }) => sum + withinHold, 0);
    assert(total <= rootLimit + granted, "the provider served more than the budget");
  });
}

export async function callModel(run, { kernel }, request = someRequest(run, false), hangup = mayHangUp(run)) {
  const { world } = run;
  let holdId;
  const dispatch = async ({ nonce }) => {
    holdId = nonce.reserved_hold_id;
    if (run.suffers("reply")) return { kind: "not_sent", reason: "connection refused" };
    const billed = billFor(run, request);
    serve(run, request, holdId, billed);
    await world.turn({ afterMs: world.dice.pick([1, 20, 80, 200]) });
    if (!run.suffers("reply")) return completed(billed);
    run.count("lost reply");
    if (world.dice.percent(50)) throw new Error("connection reset");
    return { kind: "unknown", reason: "the reply was lost" };
  };
  const { outcome, receipt } = await kernel.run(
    { agent: request.agent },
    () => ({ ...planOf(request), dispatch }),
    hangup,
  );
  acknowledge(run, receipt);
  if (holdId && run.suffers("reply")) {
    run.count("doubled reply");
    acknowledge(run, await kernel.close(holdId, outcome));
  }
  return outcome;
}

function billFor({ world: { dice } }, { units }) {
  return dice.percent(5) ? units + 1 + dice.below(10) : dice.pick([units, dice.below(units + 1)]);
}

/** The tool may reach another gateway than the agent did, and may say anything twice. */
async function callTool(run, { kernel }) {
  const request = someRequest(run, true);
  const { nonce, receipt } = await kernel.reserve({ agent: request.agent }, () => planOf(request), mayHangUp(run));
  acknowledge(run, receipt);
  const presented = { nonce, parameterHash: nonce.bound_to.parameter_hash };
  const billed = billFor(run, request);
  const twiceAtTimes = (action) => {
    for (let times = run.suffers("reply") ? 2 : 1; times > 0; times--) run.start(action, run.world.dice.below(50));
  };
  twiceAtTimes(async (_run, gateway) => {
    await gateway.kernel.redeem(presented);
    serve(run, request, nonce.reserved_hold_id, billed);
    const report = { ...presented, cost: { units: billed }, contentHash: NO_CONTENT_HASH };
    twiceAtTimes(async (_run, another) => acknowledge(run, await another.kernel.reconcile(report)));
  });
}

function acknowledge({ model }, receipt) {
  assert(
    model.log.some(({ id }) => id === receipt.id),
    "a caller was given a receipt that is not durable",
  );
}

/** The operator reads the provider's records, which takes longer than a lease lasts. */
export function settleUnknown(run, { ledger }) {
  const unknown = [...run.model.calls.values()].filter(({ state }) => state === "unknown");
  const old = unknown.filter(({ id }) => run.world.elapsedMs - run.takenAtMs.get(id) > LEASE_MS);
  return Promise.all(old.map(({ id }) => settle(run, ledger, id)));
}

export function settle({ served }, ledger, holdId) {
  return ledger.commit(settleHold, { holdId, units: served.get(holdId)?.withinHold ?? 0 });
}

function delegateChild({ world: { dice }, model }, { ledger }) {
  const caller = { agent: dice.pick(Object.keys(model.agents)) };
  const terms = { name: `c${dice.below(9)}`, limit: 40 + dice.below(100), expiresInMs: dice.pick([5000, 7_200_000]) };
  return ledger.commit(delegate, { caller, keyHash: hashJson([caller, terms]), ...terms });
}

async function decide(run, process) {
  const { dice } = run.world;
  const [key, approval] = dice.pick([...run.model.approvals]) ?? [];
  if (!approval) return;
  const decision = dice.percent(75) ? "approved" : "denied";
  await process.ledger.commit(decideApproval, { approvalId: approval.id, decision });
  const parked = run.requests.find(({ number }) => key.endsWith(hashJson({ number })));
  if (!parked.isCallerRun) await callModel(run, process, parked);
}

async function raiseLimit({ world: { dice } }, { ledger }) {
  const units = 1 + dice.below(60);
  const { json } = await ledger.commit(topUp, { agent: dice.pick(["root", "team", "a"]), units });
  if (dice.percent(25)) await ledger.commit(correctTopUp, { receipt: JSON.parse(json), units: dice.below(units) });
}

async function freezeBriefly({ world }, { ledger }) {
  await ledger.commit(setFrozen, { agent: "a", isFrozen: true });
  await world.turn({ afterMs: 40 });
  await ledger.commit(setFrozen, { agent: "a", isFrozen: false });
}

/** Each as often as it is listed. */
export const ACTIONS = [
  [callModel, 14],
  [callTool, 3],
  [settleUnknown, 3],
  [decide, 3],
  [delegateChild, 2],
  [applyConfig, 1],
  [raiseLimit, 1],
  [freezeBriefly, 1],
].flatMap(([action, weight]) => Array(weight).fill(action));
