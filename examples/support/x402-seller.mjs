// The x402 packages' own seller and facilitator, on loopback, settling on a test chain.
import { x402Facilitator } from "@x402/core/facilitator";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmScheme as FacilitatorScheme } from "@x402/evm/exact/facilitator";
import { ExactEvmScheme as SellerScheme } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/hono";
import { Hono } from "hono";
import { listen } from "./listen.mjs";

export async function startFacilitator(chain) {
  const { wallet, address } = await chain.account();
  const signer = toFacilitatorEvmSigner({ ...wallet, address });
  const facilitator = new x402Facilitator().register(chain.network, new FacilitatorScheme(signer));
  // One account sends every transaction, so they take turns.
  let last = Promise.resolve();
  const settle = (payment, requirements = payment.accepted) => {
    last = last.catch(() => {}).then(() => facilitator.settle(payment, requirements));
    return last;
  };
  const answering = (act) => async (context) => {
    const { paymentPayload, paymentRequirements } = await context.req.json();
    return context.json(await act(paymentPayload, paymentRequirements));
  };
  const app = new Hono()
    .get("/supported", (context) => context.json(facilitator.getSupported()))
    .post(
      "/verify",
      answering((payment, requirements) => facilitator.verify(payment, requirements)),
    )
    .post("/settle", answering(settle));
  return { ...(await listen(app.fetch)), settle };
}

/**
 * Sells each path in `prices` for that many millionths of a test dollar, and serves any other for nothing.
 * `intercept(request, honest, connection)` may answer in the seller's place.
 */
export async function startSeller(chain, facilitator, { prices, intercept = (_request, honest) => honest() }) {
  const { address: payTo } = await chain.account();
  const { address: asset, name, version } = chain.token;
  const offer = (amount) => ({
    accepts: {
      scheme: "exact",
      network: chain.network,
      payTo,
      price: { asset, amount: String(amount), extra: { name, version } },
    },
  });
  const routes = Object.fromEntries(Object.entries(prices).map(([path, amount]) => [path, offer(amount)]));
  const server = new x402ResourceServer(new HTTPFacilitatorClient({ url: facilitator.url }));
  await server.register(chain.network, new SellerScheme()).initialize();
  const app = new Hono()
    .use(paymentMiddleware(routes, server, undefined, undefined, false))
    .all("*", (context) => context.json({ forecast: "sunny", path: context.req.path }));
  const listening = await listen((request, { incoming }) =>
    intercept(request, () => app.fetch(request), incoming.socket),
  );
  return { ...listening, payTo };
}

/** The `payments` section for one seller on a test chain. The wallet's key is read from `WALLET_KEY`. */
export function paymentsFor(chain, sellers) {
  return {
    networks: { local: { chain_id: chain.id, rpc: chain.url, key: "${WALLET_KEY}", finality: "latest" } },
    assets: { tusd: { network: "local", address: chain.token.address, decimals: 6, currency: "USD" } },
    sellers,
  };
}
