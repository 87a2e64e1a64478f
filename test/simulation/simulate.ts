import assert from "node:assert/strict";
import { LEASE_MS } from "../../src/core/limits.js";
import { Hangup } from "../../src/kernel/call.js";
import { topUp } from "../../src/ledger/rules/adjustments.js";
import { ACTIONS, applyConfig, callModel, settle, settleUnknown } from "./actors.js";
import { audit, auditLog } from "./audit.js";
import { Model } from "./model.js";
import { SimulatedProcess } from "./process.js";
import { World } from "./world.js";

const ACTIONS_PER_SEED = 28;
/** In simulated time. It is far longer than any pause, wait or retry. */
const PATIENCE_MS = 120_000;
const TRACE_LINES_SHOWN = 40;

/** The one seed in SEED, or else as many as SEEDS says, from FIRST_SEED on. */
export function chosenSeeds(defaultCount) {
  const { SEED, SEEDS = defaultCount, FIRST_SEED = 1 } = process.env;
  const [first, count] = SEED ? [Number(SEED), 1] : [Number(FIRST_SEED), Number(SEEDS)];
  assert(Number.isInteger(first + count) && count > 0, "SEED, SEEDS and FIRST_SEED take whole numbers");
  return { first, count };
}

/** Runs one seed on a new store. Gives how often each notable thing happened, and the ids of its receipts. */
export async function simulate(newStore, seed) {
  const store = await (await newStore())();
  const run = new Run(store, seed);
  try {
    await run.world.inhabit(() => run.play());
    return { counts: run.counts, receiptIds: run.model.log.map(({ id }) => id) };
  } catch (cause) {
    const trace = run.world.trace.slice(-TRACE_LINES_SHOWN).join("\n");
    throw new Error(`Seed ${seed} failed: ${cause.message}\nReplay: SEED=${seed} npm run simulate\n${trace}`, {
      cause,
    });
  } finally {
    if (run.lock.holder) await run.lock.transaction.rollback();
    await store.close();
  }
}

class Run {
  /** The store's write lock. Processes take turns at it, so they can share one connection. */
  lock = {};
  requests = [];
  served = new Map();
  takenAtMs = new Map();
  counts = new Map();
  #gateways = [];
  #started = 0;
  #unfinished = new Set();

  constructor(store, seed) {
    this.store = store;
    this.world = new World(seed);
    this.model = new Model(
      (what, detail) => this.count(what, detail),
      (holdId) => this.takenAtMs.set(holdId, this.world.elapsedMs),
    );
    const { pick } = this.world.dice;
    this.rootLimit = pick([150, 300, 600]);
    // Each seed has a mix of its own, in thousandths, since a frequent fault hides what a rare one would find.
    this.faultRates = {
      crash: pick([0, 5, 20]),
      pause: pick([0, 0, 15]),
      store: pick([0, 20, 80]),
      reply: pick([0, 100, 250]),
      clock: pick([0, 60, 200]),
    };
    this.auditor = new SimulatedProcess(this, "auditor", { isReliable: true });
  }

  async play() {
    const { world } = this;
    await this.#alone(applyConfig);
    for (let count = 1 + world.dice.below(3); count > 0; count--) this.replace();
    for (let action = 0; action < ACTIONS_PER_SEED; action++) {
      if (this.suffers("clock")) this.#jump();
      this.start(world.dice.pick(ACTIONS));
      await this.#pass(world.dice.pick([0, 0, 0, 5, 30, 100]));
      if (world.dice.percent(5)) await this.#alone(audit);
    }
    await this.#until("every call has ended", () => this.#isIdle());
    this.faultRates = {};
    await this.#resume();
  }

  suffers(fault) {
    return this.world.dice.below(1000) < (this.faultRates[fault] ?? 0);
  }

  count(what, detail = "") {
    this.counts.set(what, (this.counts.get(what) ?? 0) + 1);
    this.world.note(`${what} ${detail}`);
  }

  /** Starts an action in some gateway. A refusal is an ordinary end, which the model has already judged. */
  start(action, afterMs = 0, process = this.world.dice.pick(this.#gateways)) {
    const task = { process };
    this.#unfinished.add(task);
    this.world
      .turn({ process, afterMs, when: () => process.kernel !== undefined })
      .then(() => action(this, process))
      .catch((error) => ["Refusal", "UsageError"].includes(error.name) || this.world.fail(error))
      .finally(() => this.#unfinished.delete(task));
  }

  /** Starts a gateway, in place of one that has crashed. */
  replace(crashed?) {
    const skewMs = this.world.dice.pick([0, 0, -90_000, 90_000]);
    const process = new SimulatedProcess(this, `gateway-${++this.#started}`, { skewMs });
    this.#gateways = [...this.#gateways.filter((other) => other !== crashed), process];
    this.world.turn({ process, afterMs: 10 }).then(() => process.startKernel());
  }

  /** Around the end of a long pause, the operator settles what the process left and the clock may be set. */
  pause(process) {
    const { world } = this;
    const pauseMs = world.dice.pick([300, LEASE_MS + 1500]);
    process.pausedUntilMs = world.elapsedMs + pauseMs;
    this.count("pause", `${pauseMs} ms`);
    this.start(settleUnknown, pauseMs - 200);
    if (this.faultRates.clock) world.turn({ process: null, afterMs: pauseMs - 100 }).then(() => this.#jump());
  }

  #jump() {
    const jumpMs = this.world.dice.pick([-1, 1]) * this.world.dice.pick([3000, 20_000, 4_000_000]);
    this.world.offsetMs += jumpMs;
    this.count(jumpMs < 0 ? "clock set back" : "clock set forward", `${jumpMs} ms`);
  }

  /** With no more faults, every hold must come to an end, and every gateway must serve again. */
  async #resume() {
    const calls = () => [...this.model.calls.values()];
    await this.#until("no hold is open", () => calls().every(({ state }) => state !== "open"));
    await this.#alone(audit);
    await this.#alone(async (run, { ledger }) => {
      const kept = calls().filter(({ state }) => ["unknown", "reserved"].includes(state));
      await Promise.all(kept.map(({ id }) => settle(run, ledger, id)));
      await ledger.commit(topUp, { agent: "root", units: 1000 });
    });
    const outcomes = [];
    const request = { number: -1, agent: "root", units: 10 };
    const call = async (run, process) => outcomes.push((await callModel(run, process, request, new Hangup())).kind);
    for (const process of this.#gateways) this.start(call, 0, process);
    await this.#until("every last call has ended", () => this.#isIdle());
    assert.deepEqual(outcomes, Array(this.#gateways.length).fill("completed"), "work did not resume");
    await this.#alone(audit);
    await this.#alone(auditLog);
  }

  #isIdle() {
    return [...this.#unfinished].every(({ process }) => process.hasCrashed);
  }

  async #pass(ms) {
    let isOver = ms === 0;
    if (!isOver) this.world.turn({ process: null, afterMs: ms }).then(() => (isOver = true));
    await this.#until("time has passed", () => isOver);
  }

  async #until(goal, isReached) {
    const deadlineMs = this.world.elapsedMs + PATIENCE_MS;
    while (!isReached()) {
      assert(this.world.elapsedMs < deadlineMs, `stuck: it never came to be that ${goal}`);
      await this.world.step();
    }
  }

  /** Runs an action with nothing else happening. */
  async #alone(action) {
    await this.#until("the lock is free", () => !this.lock.holder);
    await this.world.runAs(this.auditor, () => this.world.io(action(this, this.auditor).catch(this.world.fail)));
  }
}
