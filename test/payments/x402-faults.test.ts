import { encodePaymentRequiredHeader, encodePaymentResponseHeader } from "@x402/core/http";
import { parseSignature } from "viem";
import { expect, test, vi } from "vitest";
import { openTestProject } from "../support/gateway.js";
import { ownChain, PRICE, plainServer, refusalOf, sharedChain, x402World } from "./support.js";

const chain = sharedChain();
const HELD = { spent: "0.00", held: "0.25" };
const SPENT = { spent: "0.25", held: "0.00" };
const FREE = { spent: "0.00", held: "0.00" };
const STILL_PLEDGED = /may still go through/;
const failing = () => new Response("", { status: 500 });

test("a seller settles and drops the reply: the watchdog charges it once, in a new receipt", async () => {
  const paid = async ({ honest, connection }) => {
    const response = await honest();
    connection.destroy();
    return response;
  };
  const { project, buyer, url, money, received, authorizations } = await x402World(chain, { paid });
  const refusal = await refusalOf(buyer.buy(url, { requestId: "a" }));
  expect(refusal.code).toBe("outcome_unknown");
  await vi.waitFor(async () => expect(await money()).toEqual(SPENT), { timeout: 20_000 });

  const [later, own] = await project.history.receipts({ limit: 2 });
  expect(own).toMatchObject({ id: refusal.data.receiptId, decision: { verdict: "incomplete" } });
  expect(own.metadata.financial.settlement_status).toBe("pending");
  expect(later.boundary_class).toBe("detect_only");
  const { nonce_id, reserved_hold_id } = own.metadata.execution_nonce;
  expect(later.metadata.ledger_event.settlement).toMatchObject({
    settlement_status: "settled",
    hold_ref: reserved_hold_id,
    execution_nonce_ref: nonce_id,
  });
  expect(await project.payments.list({ mismatched: true })).toMatchObject([{ mismatches: ["paid_not_delivered"] }]);
  expect(await project.payments.verify(reserved_hold_id)).toMatchObject({ verified: true, authoritative_spend: false });
  expect((await refusalOf(buyer.buy(url, { requestId: "a" }))).code).toBe("duplicate_request");
  expect([authorizations.length, await received()]).toEqual([1, PRICE]);
});

test("a seller answers 500 and settles later: the hold is kept through a restart, and two nodes charge it once", async () => {
  const { project, buyer, url, money, checked, facilitator, authorizations, folder, env } = await x402World(chain, {
    paid: failing,
  });
  const { response, payment } = await buyer.buy(url);
  expect([response.status, (await checked()).status, await money()]).toEqual([500, "pending", HELD]);
  await expect(project.settleHold(payment.id, "USD 0")).rejects.toThrow(STILL_PLEDGED);
  await project.close();

  expect((await facilitator.settle(authorizations[0])).success).toBe(true);
  const nodes = [await openTestProject(folder, env), await openTestProject(folder, env)];
  await Promise.all(nodes.map((node) => node.payments.check()));
  expect((await nodes[0].status()).agents).toMatchObject([SPENT]);
  expect(
    (await nodes[1].history.receipts({ outcome: "observed" })).filter((it) => it.tool_name === "settlement"),
  ).toHaveLength(1);
});

test("a seller claims success with no transfer: the money counts until the authorization expires, and then returns", async () => {
  const chain = await ownChain();
  let transaction;
  const paid = () =>
    new Response("goods", {
      headers: {
        "payment-response": encodePaymentResponseHeader({ success: true, transaction, network: chain.network }),
      },
    });
  const { project, buyer, url, money, checked, seller, wallet } = await x402World(chain, { paid });
  // A real transfer of the right amount to the right payee, but not this authorization's.
  transaction = await wallet.wallet.writeContract({
    ...chain.token,
    functionName: "transfer",
    args: [seller.payTo, PRICE],
  });
  const { receipt, payment } = await buyer.buy(url);
  expect([receipt.metadata.financial.settlement_status, (await checked()).status, await money()]).toEqual([
    "pending",
    "pending",
    SPENT,
  ]);
  await expect(project.correct(receipt.id, "USD 0")).rejects.toThrow(STILL_PLEDGED);
  expect((await project.payments.verify(payment.id)).verified).toBe(false);

  await chain.warp(301);
  expect([await checked(), await money()]).toMatchObject([
    { status: "failed", mismatches: ["delivered_not_paid"] },
    FREE,
  ]);
});

test("a seller omits the field: the receipt says pending, and the chain settles it", async () => {
  const paid = async ({ payment, facilitator }) => {
    const { success: _success, ...rest } = await facilitator.settle(payment);
    return new Response("goods", { headers: { "payment-response": encodePaymentResponseHeader(rest) } });
  };
  const { buyer, url, money, checked } = await x402World(chain, { paid });
  expect((await buyer.buy(url)).receipt.metadata.financial.settlement_status).toBe("pending");
  expect([await checked(), await money()]).toMatchObject([{ status: "settled", mismatches: [] }, SPENT]);
});

test("a seller raises its price: nothing more is signed, and only a final block frees the hold", async () => {
  const chain = await ownChain();
  const paid = ({ payment: { accepted, resource } }) => {
    const dearer = { x402Version: 2, resource, accepts: [{ ...accepted, amount: String(2n * PRICE) }] };
    return new Response("", { status: 402, headers: { "payment-required": encodePaymentRequiredHeader(dearer) } });
  };
  const edit = (payments) => ({
    ...payments,
    networks: { local: { ...payments.networks.local, finality: undefined } },
  });
  const { buyer, url, money, checked, authorizations, received } = await x402World(chain, { paid, edit });
  expect((await buyer.buy(url)).response.status).toBe(402);
  await chain.warp(301);
  expect([(await checked()).status, await money()]).toEqual(["pending", HELD]);
  await chain.client.mine({ blocks: 70 });
  expect([(await checked()).status, await money(), authorizations.length, await received()]).toEqual([
    "failed",
    FREE,
    1,
    0n,
  ]);
});

test("a cancelled authorization is not taken for a used one", async () => {
  const { buyer, url, money, checked, authorizations, wallet } = await x402World(chain, { paid: failing });
  await buyer.buy(url);
  const message = { authorizer: wallet.address, nonce: authorizations[0].payload.authorization.nonce };
  const { name, version, address, abi } = chain.token;
  const signature = await wallet.wallet.signTypedData({
    domain: { name, version, chainId: chain.id, verifyingContract: address },
    types: {
      CancelAuthorization: [
        { name: "authorizer", type: "address" },
        { name: "nonce", type: "bytes32" },
      ],
    },
    primaryType: "CancelAuthorization",
    message,
  });
  const { v, r, s } = parseSignature(signature);
  await chain.mined(
    wallet.wallet.writeContract({
      address,
      abi,
      functionName: "cancelAuthorization",
      args: [message.authorizer, message.nonce, Number(v), r, s],
    }),
  );
  expect([await checked(), await money()]).toMatchObject([
    { status: "failed", reason: "the authorization was cancelled" },
    FREE,
  ]);
});

test("a silent node frees nothing, and its URL is never shown", async () => {
  let isUp = true;
  const node = await plainServer(async (request) =>
    isUp
      ? fetch(chain.url, {
          method: "POST",
          headers: { "content-type": "application/json" },
          body: await request.text(),
        })
      : failing(),
  );
  const edit = (it) => ({ ...it, networks: { local: { ...it.networks.local, rpc: `${node.url}/made-up-rpc-key` } } });
  const { project, buyer, url, money, checked, authorizations } = await x402World(chain, { paid: failing, edit });
  await buyer.buy(url);
  isUp = false;
  const [payment, refusal] = [await checked(), await refusalOf(buyer.buy(url))];
  expect([payment.status, refusal.code, await money(), authorizations.length]).toEqual([
    "pending",
    "rail_unavailable",
    HELD,
    1,
  ]);
  expect(JSON.stringify([payment, refusal.data, await project.history.receipts()])).not.toContain("made-up-rpc-key");
});

test("an authorization does not follow a redirect", async () => {
  const strays = [];
  const other = await plainServer((request) => Response.json(strays.push(request)));
  const { buyer, url, money } = await x402World(chain, {
    paid: () => new Response("", { status: 307, headers: { location: other.url } }),
  });
  expect([(await buyer.buy(url)).response.status, strays, await money()]).toEqual([307, [], HELD]);
});

test.each([
  ["an earlier purchase's", (earlier) => earlier],
  ["an unknown", () => `0x${"7".repeat(64)}`],
  ["an unreadable", () => ({ hash: "?" })],
])("a seller settles and names %s transaction: the receipt has the true one", async (_name, claimed) => {
  const settled = [];
  const paid = async ({ payment, facilitator }) => {
    const answer = await facilitator.settle(payment);
    const transaction = settled.push(answer.transaction) > 1 ? claimed(settled[0]) : answer.transaction;
    const headers = { "payment-response": encodePaymentResponseHeader({ ...answer, transaction }) };
    return new Response("goods", { headers });
  };
  const { buyer, url } = await x402World(chain, { paid });
  const payments = [(await buyer.buy(url)).payment, (await buyer.buy(url)).payment];
  expect(payments).toMatchObject(settled.map((reference) => ({ status: "settled", reference })));
});
