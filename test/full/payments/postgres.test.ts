import { expect, test, vi } from "vitest";
import { acpWorld, CART, PRICE, sharedChain, x402World } from "../../payments/support.js";
import { openTestProject } from "../../support/gateway.js";
import { PATIENCE, sharedCluster } from "../../support/postgres.js";

vi.setConfig({ testTimeout: 120_000 });
const [chain, cluster] = [sharedChain(), sharedCluster()];
const onPostgres = async () => ({ store: (await cluster.newDatabase()).url });

test("on PostgreSQL, the watchdogs of two other nodes end a payment that a third left pending, once", async () => {
  const paid = () => new Response("", { status: 500 });
  const { project, buyer, url, folder, env, facilitator, authorizations, received } = await x402World(chain, {
    paid,
    config: await onPostgres(),
  });
  const { payment } = await buyer.buy(url);
  await project.close();
  const [one, another] = [await openTestProject(folder, env), await openTestProject(folder, env)];
  await Promise.all([one.runtime(), another.runtime(), facilitator.settle(authorizations[0])]);

  await expect
    .poll(() => one.payments.list({ status: "settled" }), PATIENCE)
    .toMatchObject([{ id: payment.id, charged: "0.25" }]);
  expect([await another.payments.check(), await received()]).toEqual([[], PRICE]);
  expect((await another.status()).agents).toMatchObject([{ spent: "0.25", held: "0.00" }]);
  expect((await another.payments.verify(payment.receipt_id)).verified).toBe(true);
});

test("on PostgreSQL, a checkout settles", async () => {
  const { buyer } = await acpWorld({ config: await onPostgres() });
  expect((await buyer.checkout("shop", CART)).payment).toMatchObject({ status: "settled", charged: "0.25" });
});
