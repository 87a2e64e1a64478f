import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmSchemeV1 } from "@x402/evm/exact/v1/facilitator";
import { createWalletClient, http, publicActions } from "viem";
import { expect, test } from "vitest";
import { paymentsFor } from "../../examples/support/x402-seller.mjs";
import { buyerWith, ownChain, PRICE, plainServer } from "./support.js";

/** Version 1 knows networks only by name, so the test chain takes the id of one that has a name. */
const BASE_SEPOLIA = 84532;

test("a seller of version 1 is paid through that version's facilitator", async () => {
  const chain = await ownChain();
  const [wallet, relayer, payee] = [
    await chain.account({ tokens: PRICE }),
    await chain.account(),
    await chain.account(),
  ];
  await chain.client.request({ method: "anvil_setChainId", params: [BASE_SEPOLIA] });
  const connection = { account: relayer.wallet.account, transport: http(chain.url), pollingInterval: 20 };
  const client = createWalletClient({ ...connection, chain: { ...chain.client.chain, id: BASE_SEPOLIA } }).extend(
    publicActions,
  );
  const facilitator = new ExactEvmSchemeV1(toFacilitatorEvmSigner({ ...client, address: relayer.address }));
  const { address: asset, name, version } = chain.token;
  const terms = { scheme: "exact", network: "base-sepolia", maxAmountRequired: String(PRICE), maxTimeoutSeconds: 60 };
  const requirements = { ...terms, asset, payTo: payee.address, extra: { name, version } };
  const { url } = await plainServer(async ({ headers }) => {
    if (!headers.has("x-payment")) return Response.json({ x402Version: 1, accepts: [requirements] }, { status: 402 });
    const settled = await facilitator.settle(JSON.parse(atob(headers.get("x-payment"))), requirements);
    return new Response("goods", { headers: { "x-payment-response": btoa(JSON.stringify(settled)) } });
  });

  const payments = paymentsFor({ ...chain, id: BASE_SEPOLIA }, { old: { rail: "x402", url, assets: "tusd" } });
  const { buyer } = await buyerWith(payments, { WALLET_KEY: wallet.key });
  expect([(await buyer.buy(url)).payment.status, await chain.balanceOf(payee.address)]).toEqual(["settled", PRICE]);
});
