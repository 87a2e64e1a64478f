import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { copyStore } from "../../src/project/store/transfer.js";
import { allocate, call, close, fundedNode } from "../pools/fixtures.js";
import { temporaryFolder, writeConfig } from "../support/folders.js";
import { budgetOf, openTestProject } from "../support/gateway.js";
import { sharedCluster } from "../support/postgres.js";

const cluster = sharedCluster();

test("a pool and a holder can both be on PostgreSQL", async () => {
  const open = async (agents) => openTestProject(writeConfig({ store: (await cluster.newDatabase()).url, agents }));
  const pool = await open({ team: { budget: "USD 3" } });
  const node = await open({ eu: { budget: "USD 9", pool: pool.publicKey } });
  await node.pools.load(await pool.pools.allocate("team", { to: await node.pools.identity(), amount: "USD 1" }));
  expect((await call(node, 0.75)).metadata.budget_authority.guarantee_level).toBe("partition_escrowed");
  expect(await call(node, 0.75)).toMatchObject({ code: "budget" });
  await pool.pools.settle(node.pools.close((await node.pools.list())[0].id));
  expect(await budgetOf(pool, "team")).toMatchObject({ spent: "0.75", held: "0.00" });
});

test("a holder's allocations move with it, loaded or on their way, and to no clone of either store", async () => {
  const { pool, node, id } = await fundedNode("USD 1");
  await call(node, 0.75);
  const onItsWay = await allocate(pool, node, "USD 2");
  await node.close();
  const fileClone = temporaryFolder();
  cpSync(node.directory, fileClone, { recursive: true });
  const database = await cluster.newDatabase();
  await copyStore(node.directory, {}, { to: database.url });
  const openAt = ({ url }) => {
    const agents = { eu: { budget: "USD 100", pool: pool.publicKey } };
    return openTestProject(writeConfig({ store: url, agents }, node.directory));
  };

  const databaseClone = await cluster.newDatabase(`TEMPLATE ${database.name}`);
  for (const clone of [await openAt(databaseClone), await openTestProject(fileClone)]) {
    await expect(clone.pools.load(onItsWay.signed)).rejects.toThrow(/copy or a restored backup/);
    await expect(close(clone, id)).rejects.toThrow(/copy or a restored backup/);
  }

  const moved = await openAt(database);
  await moved.pools.load(onItsWay.signed);
  for (const dollars of [0.25, 1.5]) {
    expect((await call(moved, dollars)).metadata.budget_authority.guarantee_level).toBe("partition_escrowed");
  }
  for (const each of [id, onItsWay.id]) await pool.pools.settle(moved.pools.close(each));
  expect(await budgetOf(pool, "team")).toMatchObject({ spent: "2.50", held: "0.00" });
});
