import { once } from "node:events";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { toFunctionSelector } from "viem";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sha256Hex } from "../../../src/core/hash.js";
import { NONCE_LIFETIME_SECONDS } from "../../../src/core/limits.js";
import { ESCROW_ABI } from "../../../src/payments/escrow/artifact.js";
import { serve } from "../../support/cli.js";
import { openTestProject, post } from "../../support/gateway.js";
import { PATIENCE } from "../../support/postgres.js";
import {
  BAD,
  ESCROWED,
  GOOD,
  INPUT,
  NOTHING,
  offerOf,
  PAID,
  passDeadline,
  startEscrowChain,
  submissionOf,
  workConfig,
} from "../../work/support.js";

/** Whether an RPC request is the named step: a method, or a transaction that calls one of the escrow's functions. */
function isStep({ method, params }, step) {
  const item = ESCROW_ABI.find(({ name }) => name === step);
  if (!item) return method === step;
  return method === "eth_sendRawTransaction" && params[0].includes(toFunctionSelector(item).slice(2));
}

/** A gateway process that reaches its chain through a relay, which can kill it just before or after any request. */
async function killableGateway(change = (_config) => {}) {
  const chain = await startEscrowChain();
  onTestFinished(chain.stop);
  let trap;
  let gateway;
  const forward = (body) => fetch(chain.url, { method: "POST", headers: { "content-type": "application/json" }, body });
  const relay = createServer(async (request, response) => {
    const body = await text(request).catch(() => "{}");
    const sprung = trap && isStep(JSON.parse(body), trap.step) ? trap : undefined;
    if (!sprung) return void response.end(await forward(body).then((answer) => answer.text(), String));
    trap = undefined;
    gateway.child.kill("SIGKILL");
    await gateway.exited;
    if (sprung.when === "after") await forward(body);
    sprung.resolve(() => forward(body));
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  onTestFinished(() => void relay.close().closeAllConnections());

  const setup = await workConfig(chain, (config) => {
    config.payments.networks.local.rpc = `http://127.0.0.1:${relay.address().port}`;
    change(config);
  });
  // It only reads, so it has no wallet and no watchdog.
  const project = await openTestProject(setup.folder, {});
  const key = await project.token("fixer");
  const restart = async () => {
    gateway = await serve(setup.folder, { env: setup.env });
  };
  await restart();
  const send = async (route, body) => (await post({ url: gateway.url, key }, `/v1/work/${route}`, body)).json();
  const order = { provider: "acme", evaluator: "check", amount: "USD 3", input_hash: sha256Hex(INPUT) };
  const offer = offerOf(await send("terms", order));
  return {
    ...setup,
    chain,
    project,
    offer,
    restart,
    kill: () => gateway.child.kill("SIGKILL"),
    /** Resolves once the gateway is dead, with a function that delivers the request that it died on. */
    killAt: (when, step) => new Promise((resolve) => (trap = { when, step, resolve })),
    agree: async () => (await send("agreements", offer)).agreement,
    submit: (agreement, output) =>
      send("submissions", { submission: submissionOf(agreement, output), input: INPUT, output }),
    reaches: (state) => expect.poll(async () => (await project.work.get(offer.terms.id)).state, PATIENCE).toBe(state),
    async money() {
      const { held, spent } = (await project.status()).agents.find(({ name }) => name === "fixer");
      return { held: Number(held), spent: Number(spent), ...(await setup.onChain()) };
    },
  };
}

describe("kill -9 pays nothing twice, and frees no hold while the escrow can pay", { timeout: 90_000 }, () => {
  test.each([
    ["before", "eth_getCode", 0],
    ["before", "fund", 0],
    ["after", "fund", 3],
  ])("while agreeing: %s %s", async (when, step, out) => {
    const { killAt, restart, agree, submit, reaches, money } = await killableGateway();
    const [deliverLate] = await Promise.all([killAt(when, step), expect(agree()).rejects.toThrow()]);
    await restart();
    await expect.poll(money, PATIENCE).toEqual({ ...NOTHING, held: 3, out });

    const agreement = await agree();
    await deliverLate();
    expect(await money()).toEqual(ESCROWED);
    await submit(agreement, GOOD);
    await reaches("paid");
    expect(await money()).toEqual(PAID);
  });

  test("between the hold and the agreement, which is never sent again", async () => {
    const { project, killAt, agree, money } = await killableGateway();
    await Promise.all([killAt("before", "eth_getCode"), expect(agree()).rejects.toThrow()]);
    expect((await money()).held).toBe(3);
    onTestFinished(() => void vi.useRealTimers());
    vi.setSystemTime(Date.now() + NONCE_LIFETIME_SECONDS * 1000);
    await (await (await project.runtime()).payments.load()).watchdog.checkAll();
    expect(await money()).toEqual(NOTHING);
  });

  test("with a funding that arrives after the restart, and is never followed up", async () => {
    const { chain, project, offer, killAt, restart, agree, reaches, money } = await killableGateway();
    const [deliverLate] = await Promise.all([killAt("before", "fund"), expect(agree()).rejects.toThrow()]);
    await restart();
    const reason = async () => (await project.work.get(offer.terms.id)).settlement.reason;
    await expect.poll(reason, PATIENCE).toBe("the escrow is not funded");
    await deliverLate();
    await expect.poll(money, PATIENCE).toEqual(ESCROWED);

    await passDeadline(chain, offer);
    await reaches("refunded");
    expect(await money()).toEqual(NOTHING);
  });

  test("while the evaluator runs", async () => {
    const script = "if [ -e stall ]; then : > started; while [ -e stall ]; do /bin/sleep 0.1; done; fi; echo accept";
    const { folder, project, kill, restart, agree, submit, reaches, money } = await killableGateway(({ work }) => {
      work.evaluators.check.command = ["/bin/sh", "-c", script];
    });
    const agreement = await agree();
    writeFileSync(join(folder, "stall"), "");
    const cutOff = expect(submit(agreement, GOOD)).rejects.toThrow();
    await expect.poll(() => existsSync(join(folder, "started")), PATIENCE).toBe(true);
    kill();
    await cutOff;
    rmSync(join(folder, "stall"));
    await restart();
    expect((await project.work.get(agreement.terms.id)).submissions[0].verdict).toBeUndefined();
    expect(await money()).toEqual(ESCROWED);

    await submit(agreement, GOOD);
    await reaches("paid");
    expect(await money()).toEqual(PAID);
  });

  test.each(["before", "after"])("%s the release, which the watchdog then sees through", async (when) => {
    const { killAt, restart, agree, submit, reaches, money } = await killableGateway();
    const agreement = await agree();
    const killed = killAt(when, "release");
    await expect(submit(agreement, GOOD)).rejects.toThrow();
    const deliverLate = await killed;
    expect((await money()).spent).toBe(3);

    await restart();
    await reaches("paid");
    await deliverLate();
    expect((await submit(agreement, GOOD)).state).toBe("paid");
    expect(await money()).toEqual(PAID);
  });

  test.each(["before", "after"])("%s the refund", async (when) => {
    const { chain, killAt, restart, agree, submit, reaches, money } = await killableGateway();
    const agreement = await agree();
    await submit(agreement, BAD);
    await Promise.all([killAt(when, "refund"), passDeadline(chain, agreement)]);
    expect((await money()).held).toBe(3);

    await restart();
    await reaches("refunded");
    expect(await money()).toEqual(NOTHING);
  });
});
