import { readFileSync } from "node:fs";
import { encodeAbiParameters, keccak256, parseSignature, zeroAddress } from "viem";
import { afterAll, beforeAll, expect, test } from "vitest";
import { compileCached, startChain } from "../../examples/support/chain.mjs";
import { ESCROW_ABI, ESCROW_BYTECODE, ESCROW_DEPLOYED_BYTECODE } from "../../src/payments/escrow/artifact.js";

const STATES = ["unfunded", "funded", "released", "refunded"];
let chain;
let address;

beforeAll(async () => {
  chain = await startChain();
  address = await chain.deploy({ abi: ESCROW_ABI, bytecode: ESCROW_BYTECODE });
});
afterAll(() => chain.stop());

function call({ wallet }, functionName, ...args) {
  return chain.mined(wallet.writeContract({ address, abi: ESCROW_ABI, functionName, args }));
}

/** A deposit of 100 that its payer has signed, and nobody has sent. */
async function deposit(changes = {}) {
  const [payer, payee] = [await chain.account({ tokens: 1000n }), await chain.account()];
  const deadline = (await chain.client.getBlock()).timestamp + 1000n;
  const parties = { token: chain.token.address, payer: payer.address, payee: payee.address };
  const terms = { agreement: keccak256("0x01"), ...parties, amount: 100n, deadline, ...changes };
  const id = keccak256(encodeAbiParameters(ESCROW_ABI.find(({ name }) => name === "release").inputs, [terms]));
  const members = "address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce";
  const fields = members.split(",").map((member) => ({ type: member.split(" ")[0], name: member.split(" ")[1] }));
  const signature = await payer.wallet.signTypedData({
    domain: { name: chain.token.name, version: "1", chainId: chain.id, verifyingContract: chain.token.address },
    types: { ReceiveWithAuthorization: fields },
    primaryType: "ReceiveWithAuthorization",
    message: { from: payer.address, to: address, value: 100n, validAfter: 0n, validBefore: deadline, nonce: id },
  });
  const { v, r, s } = parseSignature(signature);
  return {
    payer,
    payee,
    terms,
    fund: (funded = terms) => call(payee, "fund", funded, Number(v), r, s),
    balances: () => Promise.all([payer, payee].map((party) => chain.balanceOf(party.address))),
    state: async () =>
      STATES[await chain.client.readContract({ address, abi: ESCROW_ABI, functionName: "stateOf", args: [id] })],
  };
}

test("the shipped ABI and bytecode are those of the source", async () => {
  const compiled = compileCached(
    readFileSync(new URL("../../contracts/Escrow.sol", import.meta.url), "utf8"),
    "Escrow",
  );
  expect(compiled.abi).toMatchObject(ESCROW_ABI);
  expect(ESCROW_BYTECODE).toBe(compiled.bytecode);
  expect(await chain.client.getCode({ address })).toBe(ESCROW_DEPLOYED_BYTECODE);
});

test("has no function that an administrator could use", () => {
  const functions = ESCROW_ABI.filter(({ type }) => type === "function").map(({ name }) => name);
  expect(functions).toEqual(["fund", "refund", "release", "stateOf"]);
});

test("pays the named payee once, on the payer's word alone", async () => {
  const { payer, payee, terms, fund, balances, state } = await deposit();
  await expect(call(payer, "release", terms)).rejects.toThrow("WrongState");
  await fund();
  await expect(fund()).rejects.toThrow("WrongState");
  await expect(call(payee, "release", terms)).rejects.toThrow("NotThePayer");
  await expect(call(payer, "release", { ...terms, payee: payer.address })).rejects.toThrow("WrongState");
  await expect(call(payer, "refund", terms)).rejects.toThrow("DeadlineNotReached");

  await call(payer, "release", terms);
  await expect(call(payer, "release", terms)).rejects.toThrow("WrongState");
  await chain.warp(1000);
  await expect(call(payer, "refund", terms)).rejects.toThrow("WrongState");
  expect([await state(), await balances()]).toEqual(["released", [900n, 100n]]);
});

test("from the very second of the deadline it only refunds, once, whoever asks", async () => {
  const { payer, payee, terms, fund, balances, state } = await deposit();
  await fund();
  await chain.client.setNextBlockTimestamp({ timestamp: terms.deadline });
  await chain.client.mine({ blocks: 1 });
  await expect(call(payer, "release", terms)).rejects.toThrow("DeadlinePassed");
  await call(payee, "refund", terms);
  await expect(call(payee, "refund", terms)).rejects.toThrow("WrongState");
  expect([await state(), await balances()]).toEqual(["refunded", [1000n, 0n]]);
});

test("an authorization funds only its own terms, and not after their deadline", async () => {
  const { payer, terms, fund, balances } = await deposit();
  for (const change of [{ payee: payer.address }, { agreement: keccak256("0x02") }, { amount: 101n }]) {
    await expect(fund({ ...terms, ...change })).rejects.toThrow("revert");
  }
  await chain.warp(1000);
  await expect(fund()).rejects.toThrow("DeadlinePassed");
  expect(await balances()).toEqual([1000n, 0n]);
});

test("takes no deposit for a payee that could never have it", async () => {
  for (const payee of [zeroAddress, address])
    await expect((await deposit({ payee })).fund()).rejects.toThrow("BadPayee");
});
