import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { SeedSigner } from "../../src/core/signer.js";
import { backUpStore } from "../../src/project/store/transfer.js";
import { checkAuthoritativeSpend } from "../../src/receipts/index.js";
import { sealReceipt } from "../../src/receipts/sealing.js";
import { chio } from "../support/cli.js";
import { temporaryFolder } from "../support/folders.js";
import { budgetOf, gate, openTestProject } from "../support/gateway.js";
import { completed, setClock, USD } from "../support/ledger.js";
import { allocate, call, close, fundedNode, openNode, openPool, planOf } from "./fixtures.js";

const ESCROWED = { minimumGuarantee: "partition_escrowed" };
const LOST = { kind: "unknown", reason: "lost" };

test("two nodes cut off from their pool never spend more than it together", async () => {
  const { pool, ...first } = await fundedNode("USD 2");
  const second = await fundedNode("USD 1", pool);
  await expect(allocate(pool, first.node, "USD 0.000001")).rejects.toMatchObject({ code: "budget" });
  expect(await call(pool, 0.25, { agent: "team" })).toMatchObject({ code: "budget" });
  await pool.close();

  const dispatch = vi.fn(async () => completed(0.25 * USD));
  for (const { node, id } of [first, second]) {
    const family = ["eu", "kid", (await node.delegate("kid", { name: "c", budget: "USD 50" })).name];
    const calls = Array.from({ length: 30 }, (_, n) => call(node, 0.25, { agent: family[n % 3], dispatch }));
    for (const answer of await Promise.all(calls)) {
      if (answer.code) expect(answer.message).toContain(`The budget of allocation ${id} cannot cover`);
      else expect(checkAuthoritativeSpend(answer, node.publicKey, ESCROWED).ok).toBe(true);
    }
    expect(await budgetOf(node, "kid")).toMatchObject({ spendable: "0.00", allocated: "0.00" });
  }
  expect(dispatch).toHaveBeenCalledTimes(12);

  const reopened = await openTestProject(pool.directory);
  for (const { node, id } of [first, second]) await reopened.pools.settle(node.pools.close(id));
  expect(await budgetOf(reopened, "team")).toMatchObject({ spent: "3.00", held: "0.00" });
});

test("only a receipt that an allocation backs says partition_escrowed, and cites it", async () => {
  const { node, id } = await fundedNode();
  const [backed, local] = [await call(node, 0.5, { agent: "kid" }), await call(node, 0.5, { agent: "own" })];
  expect(backed.metadata).toMatchObject({
    budget_authority: { guarantee_level: "partition_escrowed", allocation_id: id },
    financial: { root_budget_holder: "eu" },
  });
  expect(local.metadata.budget_authority).not.toHaveProperty("allocation_id");
  expect(checkAuthoritativeSpend(local, node.publicKey, ESCROWED).reason).toBe("GuaranteeLevelBelowFloor");
});

test("a funded family spends nothing before loading, by a top-up, or after closing, and goes on to its next allocation", async () => {
  const pool = await openPool();
  const node = await openNode(pool);
  expect((await call(node, 0.25)).message).toMatch(/funded by a pool, and has no current allocation/);
  const slices = [await allocate(pool, node, "USD 0.50"), await allocate(pool, node, "USD 1")];
  for (const { signed } of slices) await node.pools.load(signed);
  await node.topUp("eu", "USD 10");
  const cited = async () => (await call(node, 0.5)).metadata.budget_authority.allocation_id;
  expect([await cited(), await cited()]).toEqual(slices.map(({ id }) => id));
  await close(node, slices[1].id);
  expect(await call(node, 0.5)).toMatchObject({ code: "budget" });
});

test("an allocation loads once, into the ledger that it names, from the pool that it trusts", async () => {
  const { pool, node, signed, id } = await fundedNode();
  await expect(node.pools.load(signed)).rejects.toThrow(/already been loaded/);
  await close(node, id);
  await expect(node.pools.load(signed)).rejects.toThrow(/already been loaded/);
  await expect((await openNode(pool)).pools.load(signed)).rejects.toThrow(/it is for ledger-/);
  await expect(node.pools.load((await allocate(await openPool(), node, "USD 1")).signed)).rejects.toThrow(
    /No agent trusts/,
  );
  await expect(node.pools.load(await pool.topUp("team", "USD 1"))).rejects.toThrow(/is no allocation/);
  const raised = (await allocate(pool, node, "USD 1")).signed;
  raised.metadata.ledger_event.allocation.units *= 2;
  await expect(node.pools.load(raised)).rejects.toThrow(/has been changed/);
  await expect(allocate(node, pool, "USD 0.10", "kid")).rejects.toThrow(/itself funded by a pool/);
});

test.each(["before", "after"])(
  "a backup from %s loading, restored in place, cannot use the allocation",
  async (when) => {
    const pool = await openPool();
    const node = await openNode(pool);
    const { signed, id } = await allocate(pool, node, "USD 1");
    const backup = join(temporaryFolder(), "backup.db");
    if (when === "before") await backUpStore(node.directory, {}, backup);
    await node.pools.load(signed);
    if (when === "after") await backUpStore(node.directory, {}, backup);
    await call(node, 1);
    await node.close();
    writeFileSync(join(node.directory, ".chio", "ledger.db"), readFileSync(backup));

    const restored = await openTestProject(node.directory);
    await expect(restored.pools.load(signed)).rejects.toThrow(/copy or a restored backup/);
    expect(await call(restored, 0.25)).toMatchObject({ code: "budget" });
    await expect(close(restored, id)).rejects.toThrow(when === "after" ? /copy or a restored/ : /No allocation loaded/);
  },
);

test("a copied ledger cannot spend, start a held call, claim the level or close, and the original still can", async () => {
  const { node, id } = await fundedNode();
  const { nonce } = await (await node.runtime()).kernel.reserve({ agent: "eu" }, () => planOf(0.25));
  await node.close();
  const folder = temporaryFolder();
  cpSync(node.directory, folder, { recursive: true });

  const copy = await openTestProject(folder);
  const { kernel } = await copy.runtime();
  const presented = { nonce, parameterHash: nonce.bound_to.parameter_hash };
  expect((await call(copy, 0.25)).message).toMatch(/copy or a restored backup/);
  await expect(kernel.redeem(presented)).rejects.toThrow(/copy or a restored backup/);
  const { json } = await kernel.reconcile({ ...presented, cost: { units: 1 }, contentHash: "00" });
  expect(JSON.parse(json).metadata.budget_authority.guarantee_level).toBe("single_node_atomic");
  await expect(close(copy, id)).rejects.toThrow(/copy or a restored backup/);
  expect(await copy.pools.list()).toMatchObject([{ state: "unusable" }]);
  expect((await call(await openTestProject(node.directory), 0.25)).decision).toEqual({ verdict: "allow" });
});

test("an allocation ends with the first of the pool's windows, and is settled in the windows that it was taken from", async () => {
  setClock("2027-03-01T23:30:00Z");
  const pool = await openPool({ org: { budget: "USD 3", per: "day" }, team: { budget: "USD 3", parent: "org" } });
  const { node, id } = await fundedNode("USD 1", pool);
  setClock("2027-03-01T23:59:59.999Z");
  await call(node, 0.25);
  setClock("2027-03-02T00:00:00Z");
  expect(await call(node, 0.25)).toMatchObject({ code: "budget" });
  expect(await node.pools.list()).toMatchObject([{ state: "ended", expires_at: "2027-03-02T00:00:00Z" }]);
  await pool.pools.settle(node.pools.close(id));
  expect(await budgetOf(pool, "org")).toMatchObject({ spent: "0.00", held: "0.00" });
  expect(await budgetOf(pool, "team")).toMatchObject({ spent: "0.25", held: "0.00" });
});

test("neither time nor the pool's operator frees a slice", async () => {
  const { pool, signed, id } = await fundedNode();
  setClock("2040-01-01T00:00:00Z");
  const [hold] = await pool.holds();
  expect(hold).toMatchObject({ amount: "1.00", request_id: id });
  await expect(pool.settleHold(hold.id, "USD 0")).rejects.toThrow(/Only a closing statement/);
  await expect(pool.correct(signed.id, "USD 0")).rejects.toThrow(/Only a closing statement/);
  expect(await budgetOf(pool, "team")).toMatchObject({ held: "1.00" });
});

test("open and unknown holds stay held at the pool until a later statement, which shows an overrun", async () => {
  const { pool, node, id } = await fundedNode();
  const [sent, answer] = [gate(), gate()];
  await call(node, 0.25, { dispatch: async () => LOST });
  const dispatch = () => {
    sent.open();
    return answer.opened.then(() => completed(1.5 * USD));
  };
  const inFlight = call(node, 0.5, { dispatch });
  await sent.opened;
  const early = await close(node, id);
  await pool.pools.settle(early);
  expect(await budgetOf(pool, "team")).toMatchObject({ spent: "0.00", held: "0.75" });
  expect(await pool.holds()).toMatchObject([{ amount: "0.75" }]);

  answer.open();
  await inFlight;
  await node.settleHold((await node.holds())[0].id, "USD 0.10");
  expect(await node.pools.list()).toMatchObject([{ state: "ended" }]);
  const late = await close(node, id);
  expect((await pool.pools.settle(late)).describe()).toContain("an overrun of USD 0.60");
  for (const again of [early, late]) await expect(pool.pools.settle(again)).rejects.toThrow(/already settled/);
  expect(await budgetOf(pool, "team")).toMatchObject({ spent: "1.60", held: "0.00" });
  expect(await pool.holds()).toEqual([]);
  expect([...(await node.pools.list()), ...(await pool.pools.list())]).toMatchObject([
    { state: "closed", spent: "1.60" },
    { state: "settled", spent: "1.60" },
  ]);
});

test("the pool frees nothing unless the named ledger's receipts prove its statement", async () => {
  const { pool, node, id } = await fundedNode();
  await call(node, 0.25);
  const unbacked = await call(node, 0.25, { agent: "own" });
  const [loading, charge, statement] = await close(node, id);
  const ownKey = new SeedSigner(readFileSync(join(node.directory, ".chio", "kernel.key"), "utf8").trim());
  const resign = ({ id: _id, signature: _signature, ...body }, signer, edit = (_metadata) => {}) => {
    const copy = structuredClone({ ...body, kernel_key: signer.publicKey });
    edit(copy.metadata);
    return JSON.parse(sealReceipt(copy, signer).json);
  };
  const understated = resign(statement, ownKey, ({ ledger_event }) => (ledger_event.closing.spent_units = 0));
  const withoutNonce = resign(charge, ownKey, (metadata) => delete metadata.execution_nonce);
  for (const [records, problem] of [
    [[], /does not end with a closing statement/],
    [[loading, charge], /cut short/],
    [[charge, statement], /does not start as/],
    [[{ ...loading, timestamp: 1 }, charge, statement], /has been changed/],
    [[loading, statement], /1 receipts are not the 2/],
    [[loading, charge, charge, statement], /3 receipts are not the 2/],
    [[loading, charge, statement, charge], /something follows/],
    [[loading, null, statement], /ReceiptSignatureInvalid/],
    [[loading, unbacked, statement], /GuaranteeLevelBelowFloor/],
    [[loading, withoutNonce, statement], /NonceLinkMissing/],
    [[loading, charge, resign(statement, new SeedSigner("01".repeat(32)))], /SignerNotAdmitted/],
    [[loading, charge, understated], /do not add up/],
  ]) {
    await expect(pool.pools.settle(records)).rejects.toThrow(problem);
  }
  await expect((await openPool()).pools.settle([loading, charge, statement])).rejects.toThrow(/no such allocation/);
  expect(await budgetOf(pool, "team")).toMatchObject({ spent: "0.00", held: "1.00" });
});

test("a pool's key is read as people paste it, and a family has one pool", async () => {
  const pool = await openPool();
  const eu = { budget: "USD 1", pool: ` 0x${pool.publicKey.toUpperCase()}` };
  const node = await openPool({ eu, us: eu });
  const { signed } = await allocate(pool, node, "USD 1");
  await expect(node.pools.load(signed)).rejects.toThrow(/funds eu, us. Name one/);
  await node.pools.load(signed, { agent: "us" });
  expect([(await call(node, 1)).code, (await call(node, 1, { agent: "us" })).code]).toEqual(["budget", undefined]);
  await expect(openPool({ eu: { ...eu, pool: "abc" } })).rejects.toThrow(/pool: .*64 hex digits/);
  await expect(openPool({ eu, kid: { ...eu, parent: "eu" } })).rejects.toThrow(/already funds it through eu/);
});

test("the commands exchange files, also as an editor saves them", async () => {
  const pool = await openPool();
  const node = await openNode(pool);
  const run = async ({ directory }, args, input = "") => {
    const { code, stdout, stderr } = await chio(directory, ["pool", ...args], { input });
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const signed = await run(pool, ["allocate", "team", "--to", "-", "--amount", "$1"], await run(node, ["identity"]));
  const file = join(temporaryFolder(), "slice.json");
  writeFileSync(file, `\uFEFF${JSON.stringify(JSON.parse(signed), null, 2).replaceAll("\n", "\r\n")}`);
  const [id] = /alloc-\S+/.exec(await run(node, ["load", file]));
  expect(await pool.pools.allocation(id)).toEqual(JSON.parse(signed));
  expect((await chio(node.directory, ["pool", "load", file])).code).toBe(1);
  await call(node, 0.25);
  const settled = await run(pool, ["settle", "-"], await run(node, ["close", id.slice(0, 14)]));
  expect(settled).toContain("USD 0.25 spent, USD 0.00 still held and USD 0.75 freed");
}, 60_000);
