import { writeConfig } from "../support/folders.js";
import { openTestProject } from "../support/gateway.js";
import { completed, requestFor, USD } from "../support/ledger.js";

export function openPool(agents = { team: { budget: "USD 3" } }) {
  return openTestProject(writeConfig({ agents }));
}

export function openNode(pool) {
  const eu = { budget: "USD 100", pool: pool.publicKey };
  return openTestProject(
    writeConfig({ agents: { eu, kid: { budget: "USD 100", parent: "eu" }, own: { budget: "USD 1" } } }),
  );
}

export async function allocate(pool, node, amount, budget = "team") {
  const signed = await pool.pools.allocate(budget, { to: await node.pools.identity(), amount });
  return { signed: JSON.parse(JSON.stringify(signed)), id: signed.metadata.ledger_event.allocation.id };
}

export async function fundedNode(amount = "USD 1", pool?) {
  pool ??= await openPool();
  const node = await openNode(pool);
  const { signed, id } = await allocate(pool, node, amount);
  await node.pools.load(signed);
  return { pool, node, signed, id };
}

export const planOf = (dollars) => ({
  request: requestFor(),
  input: { arguments: {}, sizeBytes: 2 },
  quote: { units: dollars * USD },
});

/** Gives the call's receipt, or the refusal. */
export async function call(node, dollars, { agent = "eu", dispatch = async () => completed(dollars * USD) } = {}) {
  const { kernel } = await node.runtime();
  return kernel
    .run({ agent }, () => ({ ...planOf(dollars), dispatch }))
    .then(
      ({ receipt }) => JSON.parse(receipt.json),
      (refusal) => refusal,
    );
}

export async function close(node, id) {
  const records = [];
  for await (const record of node.pools.close(id)) records.push(record);
  return records;
}
