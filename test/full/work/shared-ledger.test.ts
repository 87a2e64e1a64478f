import { expect, test } from "vitest";
import { openTestProject } from "../../support/gateway.js";
import { PATIENCE, sharedCluster } from "../../support/postgres.js";
import { ESCROWED, GOOD, offerOf, PAID, sharedChain, verdictOf, workProject } from "../../work/support.js";

const chain = sharedChain();
const cluster = sharedCluster();

test("two nodes on PostgreSQL that race at each step hold, fund and pay once", async () => {
  const { url: store } = await cluster.newDatabase();
  const { project, folder, env, fixer, draft, submit, money } = await workProject(chain, (config) => {
    config.store = store;
  });
  const twin = await openTestProject(folder, env);
  const offer = offerOf(await draft({ evaluator: "referee" }));
  await Promise.allSettled([fixer, await twin.agent("fixer")].map(({ work }) => work.agree(offer)));
  const { id, agreement } = await fixer.work.agree(offer);
  expect(await money()).toEqual(ESCROWED);

  await submit(agreement, GOOD);
  await Promise.all([project, twin].map(({ work }) => work.decide(verdictOf(agreement, GOOD, "accepted"))));
  await expect.poll(async () => (await twin.work.get(id.slice(0, 12))).state, PATIENCE).toBe("paid");
  expect(await money()).toEqual(PAID);
  expect(await twin.work.list({ agent: "fixer" })).toHaveLength(1);
});
