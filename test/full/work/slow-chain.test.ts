import { expect, onTestFinished, test } from "vitest";
import { PATIENCE } from "../../support/postgres.js";
import { GOOD, startEscrowChain, workProject } from "../../work/support.js";

test("while transactions wait for a block, each step is sent once and none takes another's nonce", async () => {
  const chain = await startEscrowChain();
  onTestFinished(chain.stop);
  const { project, wallet, agree, submit, money } = await workProject(chain);
  const sent = () => chain.client.getTransactionCount({ address: wallet.address });
  const sentBefore = await sent();
  await chain.client.setIntervalMining({ interval: 2 });

  await Promise.all([1, 2, 3].map(async () => submit(await agree(), GOOD)));
  const states = async () => (await project.work.list()).map(({ state }) => state);
  await expect.poll(states, PATIENCE).toEqual(["paid", "paid", "paid"]);
  expect([await money(), (await sent()) - sentBefore]).toEqual([{ held: 0, spent: 9, out: 9, paid: 9 }, 6]);
});
