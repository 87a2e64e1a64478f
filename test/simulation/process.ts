import { Kernel } from "../../src/kernel/kernel.js";
import { Books } from "../../src/ledger/books.js";
import { Ledger } from "../../src/ledger/ledger.js";
import { headOf } from "../../src/ledger/rules/log.js";
import { Writer } from "../../src/ledger/writer.js";
import { signer } from "../support/ledger.js";

/**
 * The real kernel and writer on the real store. Each use of the store is a step at which the process can
 * crash, pause or be failed. The decisions of each commit that takes effect go to the model, in order.
 */
export class SimulatedProcess {
  hasCrashed = false;
  pausedUntilMs = 0;
  #run;
  #decisions = [];

  constructor(run, name, { skewMs = 0, isReliable = false } = {}) {
    Object.assign(this, { name, skewMs, isReliable });
    this.#run = run;
    const store = this.#faultyStore();
    const writer = new Writer(store, signer, `lease-${name}`);
    const submit = (operation, input) => writer.submit(this.#observed(operation), input);
    this.ledger = new Ledger(store, signer, { submit, close: () => writer.close() });
  }

  startKernel() {
    const refresh = async () => {
      policy.revision = (await this.ledger.read(headOf)).policyRevision;
    };
    const policy = { revision: 1, guards: { check: () => [] }, refresh };
    this.kernel = new Kernel(this.ledger, policy);
  }

  crash() {
    const { lock, world } = this.#run;
    this.hasCrashed = true;
    this.#run.count("crash");
    if (lock.holder === this) world.io(this.#unlock(lock.transaction.rollback()));
    this.#run.replace(this);
  }

  #observed(operation) {
    const decide = (context, input, turn) => {
      const decision = { name: operation.name, input, process: this.name, nowMs: context.nowMs, receipts: [] };
      decision.turn = { isCancelled: turn.isCancelled, isContested: turn.contested.size > 0 };
      context.books.append = (entry) => {
        decision.receipts.push(entry);
        Books.prototype.append.call(context.books, entry);
      };
      try {
        const result = operation.decide(context, input, turn);
        this.#decisions.push({ ...decision, result });
        return result;
      } catch (error) {
        // Anything else only asks for more rows, and the rule then runs again.
        if (error instanceof Error) this.#decisions.push({ ...decision, error, receipts: [] });
        throw error;
      }
    };
    return { ...operation, decide };
  }

  #faultyStore() {
    const { store, world, lock } = this.#run;
    const lookUp = (method) => async (argument) => {
      await this.#step();
      this.#mayFail("failed read");
      return world.io(store[method](argument));
    };
    const begin = async () => {
      await this.#step(() => !lock.holder);
      this.#mayFail("failed begin");
      lock.holder = this;
      lock.transaction = await world.io(store.begin());
      this.#decisions = [];
      return this.#faultyTransaction(lock.transaction);
    };
    return { read: lookUp("read"), query: lookUp("query"), begin, identity: () => store.identity() };
  }

  #faultyTransaction(transaction) {
    const { world, lock, model } = this.#run;
    const use = (method) => async (argument) => {
      if (world.dice.percent(10)) this.#mayFail(`failed ${method} in a transaction`);
      return world.io(transaction[method](argument));
    };
    const commit = async (changes) => {
      await this.#step();
      this.#mayFail("failed commit");
      await world.io(this.#unlock(transaction.commit(changes)));
      for (const decision of this.#decisions) world.check(() => model.follow(decision));
      await this.#step();
      this.#mayFail("lost answer to a commit");
    };
    const rollback = async () => lock.holder === this && world.io(this.#unlock(transaction.rollback()));
    const { guarantee, identity } = transaction;
    const [read, query, write] = ["read", "query", "write"].map(use);
    return { nowMs: world.nowMs, guarantee, identity, read, query, write, commit, rollback };
  }

  async #unlock(ending) {
    await ending;
    this.#run.lock.holder = undefined;
  }

  /** A reliable process takes no turns, so that nothing else happens while it works. */
  async #step(when?) {
    if (this.isReliable) return;
    const { world } = this.#run;
    if (this.#run.suffers("crash")) this.crash();
    else if (this.#run.suffers("pause")) this.#run.pause(this);
    await world.turn({ afterMs: world.dice.below(4), when, process: this });
  }

  #mayFail(fault) {
    if (this.isReliable || !this.#run.suffers("store")) return;
    this.#run.count(fault);
    throw new Error(fault);
  }
}
