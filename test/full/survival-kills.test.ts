import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { formatAmount } from "../../src/core/money.js";
import { isAuthoritativeSpendReceipt } from "../../src/receipts/index.js";
import { Dice } from "../simulation/world.js";
import { serve } from "../support/cli.js";
import { writeConfig } from "../support/folders.js";
import { budgetOf, chat, configFor, ENV, openTestProject, simulatedProvider } from "../support/gateway.js";

const KILLS = Number(process.env.KILLS ?? 4);
const KILLS_PER_LEDGER = 20;
const CLIENTS = 8;
/** Each call costs its whole hold, so any call too many is an overspend. */
const CALL_UNITS = 100_000;
/** What the budget grows by before each start. Some kills come before it is used up, and some after. */
const CALLS_PER_RUN = 30;
const PATIENCE = { timeout: 120_000, interval: 2 };

const ledgers = Array.from({ length: Math.ceil(KILLS / KILLS_PER_LEDGER) }, (_, index) => [
  Math.min(KILLS_PER_LEDGER, KILLS - index * KILLS_PER_LEDGER),
  index + 1,
]);

test.each(ledgers)(
  "%i times kill -9 under load: no overspend, no second dispatch, no lost receipt (ledger %i)",
  async (kills, seed) => {
    const dice = new Dice(seed);
    const answer = () => sleep(dice.below(10), { usage: { input: 5, output: 10_000 } });
    const provider = await simulatedProvider({ answer });
    const folder = writeConfig(configFor(provider.url, { agents: { fixer: { budget: "USD 0", wait: "0s" } } }));
    const project = await openTestProject(folder);
    const clients = new Clients(await project.token("fixer"));
    const served = () => provider.requests.map(({ body }) => body.user);

    for (let run = 1; run <= kills; run++) {
      await project.topUp("fixer", `USD ${formatAmount(CALLS_PER_RUN * CALL_UNITS)}`);
      const gateway = await serve(folder, { env: ENV });
      await clients.loadAndKill(gateway, 1 + dice.below(2.5 * CALLS_PER_RUN), dice.below(5));
      expect(served().length).toBeLessThanOrEqual(run * CALLS_PER_RUN);
      expect(new Set(served()).size).toBe(served().length);
    }

    const isRecovered = async () => (await project.holds()).every(({ state }) => state === "unknown");
    await vi.waitUntil(isRecovered, { ...PATIENCE, interval: 250 });
    const receipts = await project.history.receipts({ agent: "fixer" });
    expect(receipts.map(({ id }) => id)).toEqual(expect.arrayContaining(clients.receiptIds));
    const paid = receipts.filter((receipt) => isAuthoritativeSpendReceipt(receipt, project.publicKey));
    const lost = receipts.filter(({ decision }) => decision?.verdict === "incomplete");
    const requestsOf = (some) => some.map(({ metadata }) => metadata.receipt_context.request_id);
    expect(requestsOf([...paid, ...lost])).toEqual(expect.arrayContaining(served()));
    expect(served()).toEqual(expect.arrayContaining(requestsOf(paid)));
    const [spent, held] = [paid, lost].map(({ length }) => formatAmount(length * CALL_UNITS));
    expect(await budgetOf(project)).toMatchObject({ spent, held });
    expect(paid.length + lost.length).toBeLessThanOrEqual(kills * CALLS_PER_RUN);
    expect(paid.length).toBeGreaterThan(0);
    console.log({ kills, served: served().length, paid: paid.length, unknown: lost.length, ...clients.statuses });
  },
  1_800_000,
);

/** Clients that send each unanswered request again, under the same id, once a gateway is back. */
class Clients {
  receiptIds = [];
  statuses = {};
  #unanswered = [];
  #sent = 0;

  constructor(private readonly key) {}

  async loadAndKill({ url, child, exited }, afterAnswers, delayMs) {
    let answers = 0;
    const work = async () => {
      while (await this.#send(url)) if (++answers === afterAnswers) sleep(delayMs).then(() => child.kill("SIGKILL"));
    };
    await Promise.all(Array.from({ length: CLIENTS }, work));
    expect(answers).toBeGreaterThanOrEqual(afterAnswers);
    expect((await exited).signal).toBe("SIGKILL");
  }

  async #send(url) {
    const id = this.#unanswered.pop() ?? `call-${++this.#sent}`;
    try {
      const reply = await chat({ url, key: this.key }, { user: id }, { headers: { "idempotency-key": id } });
      await reply.arrayBuffer();
      this.statuses[reply.status] = (this.statuses[reply.status] ?? 0) + 1;
      if (reply.ok) this.receiptIds.push(reply.headers.get("chio-receipt-id"));
      return true;
    } catch {
      this.#unanswered.push(id);
      return false;
    }
  }
}
