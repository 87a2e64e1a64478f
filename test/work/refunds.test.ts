import { expect, onTestFinished, test } from "vitest";
import { BAD, ESCROWED, GOOD, NOTHING, PAID, passDeadline, startEscrowChain, workProject } from "./support.js";

/** Each of these moves its chain's clock, or counts its blocks. */
async function onOwnChain(finality = "latest") {
  const chain = await startEscrowChain({ args: ["--slots-in-an-epoch", "2"] });
  onTestFinished(chain.stop);
  const finalize = () => chain.client.mine({ blocks: 5 });
  await finalize();
  const setup = await workProject(chain, ({ payments }) => Object.assign(payments.networks.local, { finality }));
  const setGas = (value) => chain.client.setBalance({ address: setup.wallet.address, value });
  return { ...setup, chain, finalize, setGas };
}

test("rejected work keeps its hold while the escrow can pay, and is freed by a final refund", async () => {
  const { project, chain, agree, submit, check, money, finalize } = await onOwnChain("finalized");
  const agreement = await agree();
  const { id, hold_id } = await submit(agreement, BAD);
  await check();
  await expect(project.settleHold(hold_id, "USD 0")).rejects.toThrow("may still go through");
  expect(await money()).toEqual(ESCROWED);

  await passDeadline(chain, agreement);
  await check();
  expect(await money()).toEqual({ ...NOTHING, held: 3 });
  await finalize();
  await check();
  expect([(await project.work.get(id)).state, await money()]).toEqual(["refunded", NOTHING]);
  await expect(submit(agreement, GOOD)).rejects.toThrow("can no longer pay");
});

test("a release is settled only once it is final, and one that a reorganisation drops is sent again", async () => {
  const { project, chain, agree, submit, check, money, finalize } = await onOwnChain("finalized");
  const agreement = await agree();
  const beforeRelease = await chain.client.snapshot();
  const { id, state } = await submit(agreement, GOOD);
  expect([state, await money()]).toEqual(["accepted", PAID]);

  await chain.client.revert({ id: beforeRelease });
  await check();
  await finalize();
  await check();
  expect([(await project.work.get(id)).state, await money()]).toEqual(["paid", PAID]);
});

test("accepted work that could not be released in time is refunded, and so is its charge", async () => {
  const { project, chain, agree, submit, check, money, setGas } = await onOwnChain();
  const agreement = await agree();
  await setGas(0n);
  const { id, state } = await submit(agreement, GOOD);
  expect([state, await money()]).toEqual(["accepted", { ...PAID, paid: 0 }]);

  await passDeadline(chain, agreement);
  await check();
  expect((await project.work.get(id)).settlement.reason).toBe("the refund has yet to go through");
  await setGas(10n ** 18n);
  await check();
  expect([(await project.work.get(id)).state, await money()]).toEqual(["refunded", NOTHING]);
});

test("an agreement whose funding failed is held until the deadline proves that it never will be", async () => {
  const { project, chain, agree, check, money, setGas } = await onOwnChain();
  await setGas(1n);
  await expect(agree()).rejects.toThrow("Send the same offer again");
  await check();
  expect(await money()).toEqual({ ...NOTHING, held: 3 });

  const [{ id, agreement }] = await project.work.list();
  await passDeadline(chain, agreement);
  await check();
  expect((await project.work.get(id)).settlement.reason).toBe("the escrow was never funded");
  expect(await money()).toEqual(NOTHING);
});
