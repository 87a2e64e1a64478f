import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { setImmediate as nextTurn } from "node:timers/promises";

/** Numbers from a seed, by a 32-bit counter and an integer hash. */
export class Dice {
  constructor(private state: number) {}

  below(bound) {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) % bound;
  }

  percent = (chance) => this.below(100) < chance;
  pick = (items) => items[this.below(items.length)];
}

class Timer {
  unref = () => this;
}

/**
 * Time, chance and the order of events. One event runs at a time, until its process has nothing more to
 * do, so whatever reads a clock or sets a timer meanwhile is that process. A process is any object: a
 * crash is the loss of its events, and `pausedUntilMs` and `skewMs` delay them and shift its date.
 */
export class World {
  /** True time, which only goes forward. */
  elapsedMs = 0;
  /** What the store's clock adds to it. A jump changes this. */
  offsetMs = Date.parse("2027-03-01T22:59:58Z");
  trace = [];
  current;
  #events = [];
  #pendingWork = new Set();
  #failures = [];

  constructor(seed) {
    this.dice = new Dice(seed);
    this.idDice = new Dice(~seed);
  }

  get nowMs() {
    return this.offsetMs + this.elapsedMs;
  }

  note(text) {
    this.trace.push(`${this.elapsedMs} ms ${this.current?.name ?? "world"}: ${text}`);
  }

  /** Resolves when the scheduler picks this step, and never if the process crashes first. */
  turn({ afterMs = 0, when = undefined, process = this.current } = {}) {
    return new Promise((run) => this.#events.push({ process, run, when, dueMs: this.elapsedMs + afterMs }));
  }

  /** Real I/O, during which the world stands still. */
  io(promise) {
    const done = () => this.#pendingWork.delete(settled);
    const settled = promise.then(done, done);
    this.#pendingWork.add(settled);
    return promise;
  }

  /** Ends the run. The code under test would take a thrown error for a fault of the store or the provider. */
  check(assertion) {
    try {
      assertion();
    } catch (error) {
      this.fail(error);
    }
  }

  fail = (error) => void this.#failures.push(error);

  async runAs(process, action) {
    this.current = process;
    action();
    await nextTurn();
    while (this.#pendingWork.size > 0) await Promise.all(this.#pendingWork).then(() => nextTurn());
    // A writer gathers its batch for one more turn.
    await nextTurn();
    if (this.#failures.length > 0) throw this.#failures[0];
  }

  /** Runs any one event that is due, first moving time on if none is. */
  async step() {
    this.#events = this.#events.filter(({ process }) => !process?.hasCrashed);
    const enabled = this.#events.filter(({ when }) => when?.() ?? true);
    const dueOf = ({ dueMs, process }) => Math.max(dueMs, process?.pausedUntilMs ?? 0);
    if (enabled.length === 0) throw new Error("deadlock: nothing can happen");
    this.elapsedMs = Math.max(this.elapsedMs, Math.min(...enabled.map(dueOf)));
    const event = this.dice.pick(enabled.filter((candidate) => dueOf(candidate) <= this.elapsedMs));
    if (event.everyMs) event.dueMs = this.elapsedMs + event.everyMs;
    else this.#cancel(event);
    await this.runAs(event.process, event.run);
  }

  /** Puts this world in place of the real clocks, timers and random ids while `work` runs. */
  async inhabit(work) {
    const clear = (real) => (timer) => (timer instanceof Timer ? this.#cancel(timer) : real(timer));
    const replacements = [
      [Date, "now", () => this.nowMs + (this.current?.skewMs ?? 0)],
      [process, "uptime", () => this.elapsedMs / 1000],
      [globalThis, "setTimeout", (run, ms) => this.#timer(run, ms)],
      [globalThis, "setInterval", (run, ms) => this.#timer(run, ms, ms)],
      [globalThis, "clearTimeout", clear(clearTimeout)],
      [globalThis, "clearInterval", clear(clearInterval)],
      [crypto, "randomUUID", () => this.#uuid()],
    ];
    const originals = replacements.map(([owner, name]) => [owner, name, owner[name]]);
    install(replacements);
    try {
      return await work();
    } finally {
      install(originals);
    }
  }

  #timer(run, ms, everyMs?) {
    const timer = Object.assign(new Timer(), { process: this.current, run, dueMs: this.elapsedMs + ms, everyMs });
    this.#events.push(timer);
    return timer;
  }

  #cancel(event) {
    this.#events = this.#events.filter((other) => other !== event);
  }

  #uuid() {
    const hex = (digits) =>
      this.idDice
        .below(16 ** digits)
        .toString(16)
        .padStart(digits, "0");
    return `${hex(8)}-${hex(4)}-4${hex(3)}-8${hex(3)}-${hex(4)}${hex(8)}`;
  }
}

function install(members) {
  for (const [owner, name, value] of members) owner[name] = value;
  syncBuiltinESMExports();
}
