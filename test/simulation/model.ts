import assert from "node:assert/strict";
import { APPROVAL_LIFETIME_MS, LEASE_MS, LEASE_RENEWAL_MS } from "../../src/core/limits.js";
import { Waiting } from "../../src/ledger/operation.js";

const PERIOD_MS = { hour: 3_600_000, day: 86_400_000 };
const wholeSeconds = (ms) => ms - (ms % 1000);

/**
 * The ledger as a list of calls, from which every figure is worked out afresh. It shares no code with the
 * rules. Each method is told of one committed decision, asserts that it was the right one, and gives the
 * receipts that it must have left, as [outcome, agent, spend].
 */
export class Model {
  agents = {};
  revision = 0;
  /** By hold id. A call's state is open, reserved, unknown, settled or closed. */
  calls = new Map();
  topUps = [];
  approvals = new Map();
  frozen = new Set();
  log = [];
  #policyHash;
  #lastSeenMs = new Map();

  constructor(
    private readonly note,
    private readonly onHold,
  ) {}

  follow(decision) {
    const { name, receipts, error } = decision;
    assert(!error || ["Refusal", "UsageError"].includes(error.name), error);
    const expected = this[name](decision.input, decision) ?? [];
    assert.deepEqual(
      receipts.map(({ outcome, agent, spent }) => [outcome, agent, spent]),
      expected,
      `the receipts of ${name}`,
    );
    this.log.push(...receipts);
  }

  lineage(name) {
    return name ? [name, ...this.lineage(this.agents[name].parent)] : [];
  }

  budget(name, nowMs) {
    const period = PERIOD_MS[this.agents[name].per] ?? Number.POSITIVE_INFINITY;
    const counts = ({ budgets, atMs }) =>
      budgets.includes(name) && Math.floor(atMs / period) === Math.floor(nowMs / period);
    const sum = (entries, amountOf) => entries.filter(counts).reduce((total, entry) => total + amountOf(entry), 0);
    const calls = [...this.calls.values()];
    const heldIn = (...states) => sum(calls, ({ state, units }) => (states.includes(state) ? units : 0));
    const limit = this.agents[name].limit + sum(this.topUps, ({ units }) => units);
    const [spent, open, kept] = [sum(calls, (call) => call.spent), heldIn("open"), heldIn("reserved", "unknown")];
    return {
      limit,
      spent,
      open,
      kept,
      free: limit - spent - open - kept,
      calls: sum(calls, (call) => +!call.isUnsent),
    };
  }

  authorize(ask, decision) {
    const { result, nowMs, process } = decision;
    const { agent } = ask.caller;
    const verdict = result instanceof Waiting ? "waiting" : (result.refusal?.code ?? result.status);
    this.note(`authorize ${verdict}`, `${agent} ${ask.quote.units} hold-${ask.callId}`);
    const receipts = [];
    const allowed = this.#verdictsOn(ask, decision, receipts);
    assert(allowed.includes(verdict), `${agent} was answered ${verdict}, and the model says ${allowed.join(" or ")}`);
    if (["stale", "waiting", "duplicate_request"].includes(verdict)) return receipts;
    if (verdict !== "held") return [...receipts, [verdict === "not_sent" ? "cancelled" : "deny", agent, 0]];

    const id = result.nonce.reserved_hold_id;
    const call = { id, agent, process, atMs: nowMs, budgets: this.lineage(agent), units: ask.quote.units, spent: 0 };
    this.calls.set(id, { ...call, requestId: ask.request.requestId, state: ask.isUndriven ? "reserved" : "open" });
    this.approvals.delete(this.#approvalKeyOf(ask));
    this.onHold(id);
    this.#lastSeenMs.set(process, nowMs);
    return ask.isUndriven ? [["allow", agent, 0]] : [];
  }

  close({ holdId, outcome }) {
    const call = this.calls.get(holdId);
    this.note(`close ${call?.state ?? "untaken"} as ${outcome.kind}`, holdId);
    if (!call || call.state === "closed") return [];
    const { agent, units, state, spent: before } = call;
    const isLate = state === "unknown" || state === "settled";
    if (outcome.kind === "unknown") {
      if (!isLate) call.state = "unknown";
      return isLate ? [] : [["incomplete", agent, 0]];
    }
    const reported = outcome.cost?.units ?? 0;
    const charged = Math.min(reported, units);
    call.spent = outcome.excess === "owed" ? reported : charged;
    call.state = "closed";
    call.isUnsent = outcome.kind === "not_sent";
    if (isLate) return [["observed", agent, call.spent - before]];
    const excess = reported > units ? [["observed", agent, call.spent - charged]] : [];
    return [[call.isUnsent ? "cancelled" : "allow", agent, charged], ...excess];
  }

  /** Which silent processes' holds a sweep takes is its own choice. That it takes them in the end is checked last. */
  sweep(_input, { receipts, process, nowMs }) {
    this.#lastSeenMs.set(process, nowMs);
    return receipts.map(({ short_id }) => {
      const call = this.calls.get(short_id.replace("rcpt-", "hold-"));
      this.note("sweep took an orphan", call.id);
      assert.equal(call.state, "open");
      const silenceMs = Math.abs(nowMs - this.#lastSeenMs.get(call.process));
      assert(silenceMs > LEASE_MS - LEASE_RENEWAL_MS, "a live process was taken for dead");
      call.state = "unknown";
      return ["incomplete", call.agent, 0];
    });
  }

  redeem({ nonce }, { error, nowMs }) {
    const call = this.calls.get(nonce.reserved_hold_id);
    const isFresh = call.state === "reserved" && !call.isRedeemed && nowMs < wholeSeconds(call.atMs) + 60_000;
    if (this.#agree("redeem", error, isFresh && !this.#obstacleTo(call.agent, nowMs))) call.isRedeemed = true;
  }

  reconcile({ nonce, cost }, { error }) {
    const holdId = nonce.reserved_hold_id;
    if (!this.#agree("reconcile", error, this.calls.get(holdId).state === "reserved")) return [];
    return this.close({ holdId, outcome: { kind: "completed", cost, excess: "not_owed" } });
  }

  settleHold({ holdId, units }, { error }) {
    const call = this.calls.get(holdId);
    if (!this.#agree("settle", error, ["unknown", "reserved"].includes(call.state))) return [];
    Object.assign(call, { state: "settled", spent: units });
    return [["observed", call.agent, units]];
  }

  correctTopUp({ receipt, units }) {
    const { budgets, counted_at, granted_units } = receipt.metadata.ledger_event;
    this.topUps.push({ budgets: [budgets[0].name], atMs: counted_at * 1000, units: units - granted_units });
    return [["observed", budgets[0].name, 0]];
  }

  topUp({ agent, units }, { nowMs }) {
    this.topUps.push({ budgets: [agent], atMs: nowMs, units });
    return [["observed", agent, 0]];
  }

  setFrozen({ agent, isFrozen }) {
    this.frozen[isFrozen ? "add" : "delete"](agent);
    return [["observed", agent, 0]];
  }

  applyPolicy({ hash, document }) {
    this.revision++;
    if (hash === this.#policyHash) return [];
    this.#policyHash = hash;
    Object.assign(this.agents, document);
    return [["observed", null, 0]];
  }

  delegate({ caller: { agent: parent }, name, limit, expiresInMs }, { error, nowMs }) {
    const id = `${parent}/${name}`;
    const above = this.agents[parent];
    const isTaken = nowMs < this.agents[id]?.expiresMs;
    const isAllowed = !this.#obstacleTo(parent, nowMs) && limit <= above.limit && !isTaken;
    if (!this.#agree("delegate", error, isAllowed)) return [];
    const expiresMs = Math.min(wholeSeconds(nowMs) + expiresInMs, above.expiresMs ?? Number.POSITIVE_INFINITY);
    this.agents[id] = { parent, limit, expiresMs, incarnation: this.log.length };
    return [["observed", parent, 0]];
  }

  decideApproval({ approvalId, decision }, { error, nowMs }) {
    const approval = [...this.approvals.values()].find(({ id }) => id === approvalId);
    if (!this.#agree("decide", error, nowMs < approval?.expiresMs && approval.state !== decision)) return [];
    Object.assign(approval, { state: decision, expiresMs: wholeSeconds(nowMs + APPROVAL_LIFETIME_MS) });
    return [["observed", approval.agent, 0]];
  }

  #verdictsOn(ask, { nowMs, turn }, receipts) {
    const [{ agent }, { requestId }, { units }] = [ask.caller, ask.request, ask.quote];
    if (ask.policyRevision !== this.revision) return ["stale"];
    const obstacle = this.#obstacleTo(agent, nowMs);
    if (obstacle) return [obstacle];
    const isSame = (call) => call.agent === agent && call.requestId === requestId && !call.isUnsent;
    if (requestId && [...this.calls.values()].some(isSame)) return ["duplicate_request"];
    if (turn.isCancelled) return ["not_sent"];

    const budgets = this.lineage(agent).map((name) => this.budget(name, nowMs));
    if (budgets.some(({ free, open }) => units > free + open)) return ["budget"];
    if (this.lineage(agent).some((name) => units >= this.agents[name].approveAbove)) {
      const { state } = this.#approvalOf(ask, nowMs, receipts);
      if (state !== "approved") return state === "denied" ? ["approval_denied"] : ["approval_pending", "waiting"];
      this.note("approval honoured", agent);
    }
    if (budgets.some(({ free }) => units > free)) return ["waiting", "wait_timeout"];
    return turn.isContested ? ["held", "waiting"] : ["held"];
  }

  #approvalOf(ask, nowMs, receipts) {
    const [key, { agent }] = [this.#approvalKeyOf(ask), ask.caller];
    if (nowMs < this.approvals.get(key)?.expiresMs) return this.approvals.get(key);
    for (const [other, { expiresMs }] of this.approvals) if (expiresMs <= nowMs) this.approvals.delete(other);
    this.approvals.set(key, { id: `apr-${ask.callId}`, agent, state: "pending", expiresMs: Number.POSITIVE_INFINITY });
    receipts.push(["observed", agent, 0]);
    return this.approvals.get(key);
  }

  #obstacleTo(agent, nowMs) {
    for (const name of this.lineage(agent)) {
      if (this.frozen.has(name)) return "frozen";
      if (nowMs >= this.agents[name].expiresMs) return "expired";
    }
  }

  #agree(action, error, isAllowed) {
    this.note(`${action} ${error ? "refused" : "done"}`, error?.message ?? "");
    assert.equal(!error, isAllowed, `${action} was ${error ? "refused" : "allowed"}, against the model`);
    return isAllowed;
  }

  #approvalKeyOf({ caller: { agent }, request }) {
    return `${agent} ${this.agents[agent].incarnation} ${request.requestId} ${request.action.parameter_hash}`;
  }
}
