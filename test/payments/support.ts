import { decodePaymentSignatureHeader } from "@x402/core/http";
import { afterAll, beforeAll, onTestFinished, vi } from "vitest";
import { MERCHANT_ENV, startMerchant } from "../../examples/support/acp-merchant.mjs";
import { startChain } from "../../examples/support/chain.mjs";
import { listen } from "../../examples/support/listen.mjs";
import { paymentsFor, startFacilitator, startSeller } from "../../examples/support/x402-seller.mjs";
import { writeConfig } from "../support/folders.js";
import { openTestProject, serverOf } from "../support/gateway.js";

export const PRICE = 250_000n;
export const CART = { line_items: [{ id: "toner" }], buyer: { email: "office@example.com" } };

export function stoppedAfterTest(server) {
  onTestFinished(() => server.stop());
  return server;
}

/** One chain for the tests of a file that leave its clock alone. */
export function sharedChain() {
  const shared = {};
  beforeAll(async () => void Object.assign(shared, await startChain()));
  afterAll(() => shared.stop());
  return shared;
}

export const ownChain = async () => stoppedAfterTest(await startChain());
export const plainServer = async (handler) => stoppedAfterTest(await listen(handler));

/** A project whose agent `buyer` has USD 1.00. */
export async function buyerWith(payments, env, { agent = {}, config = {} } = {}) {
  const allow = Object.keys(payments.sellers).map((name) => `/tools/${name}/*`);
  const folder = writeConfig({ payments, agents: { buyer: { budget: "USD 1.00", allow, ...agent } }, ...config });
  const project = await openTestProject(folder, env);
  const buyer = await project.agent("buyer");
  const money = async () => {
    const { spent, held } = await buyer.budget();
    return { spent, held };
  };
  /** Asks the rails, and gives the newest payment. */
  const checked = async () => {
    await project.payments.check();
    return (await project.payments.list())[0];
  };
  return { project, buyer, folder, env, money, checked };
}

/**
 * A real x402 seller, and a buyer who may use it. `paid` answers in the seller's place when a request
 * carries a payment, and `unpaid` when it does not. Every authorization that arrives is in `authorizations`.
 */
export async function x402World(
  chain,
  { paid, unpaid, seller: settings, edit = (it) => it, tokens = 10n * PRICE, ...options } = {},
) {
  const facilitator = stoppedAfterTest(await startFacilitator(chain));
  const [authorizations, requests] = [[], []];
  const intercept = (request, honest, connection) => {
    requests.push(request);
    const header = request.headers.get("payment-signature") ?? request.headers.get("x-payment");
    if (!header) return unpaid ? unpaid({ request, honest }) : honest();
    const payment = decodePaymentSignatureHeader(header);
    authorizations.push(payment);
    return paid ? paid({ honest, connection, payment, facilitator }) : honest();
  };
  const seller = stoppedAfterTest(await startSeller(chain, facilitator, { prices: { "/api/paid": PRICE }, intercept }));
  const wallet = await chain.account({ tokens });
  const weather = { rail: "x402", url: `${seller.url}/api`, assets: ["tusd"], ...settings };
  const world = await buyerWith(edit(paymentsFor(chain, { weather })), { WALLET_KEY: wallet.key }, options);
  const url = `${seller.url}/api/paid`;
  const received = () => chain.balanceOf(seller.payTo);
  return { ...world, seller, facilitator, wallet, url, authorizations, requests, received };
}

/** An ACP merchant who sells toner for 0.25, and a buyer who may use it. */
export async function acpWorld({ intercept, seller, rates, ...options } = {}) {
  const merchant = stoppedAfterTest(await startMerchant({ prices: { toner: 25, printer: 9900 }, intercept }));
  const payments = { rates, sellers: { shop: { ...merchant.settings, ...seller } } };
  return { merchant, ...(await buyerWith(payments, MERCHANT_ENV, options)) };
}

export async function gatewayFor(project, agent = "buyer") {
  const server = await serverOf(project);
  return { url: server.url, key: await project.token(agent) };
}

export function advanceClock(ms) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

export const refusalOf = (purchase) =>
  purchase.then(
    () => Promise.reject(new Error("it was not refused")),
    (error) => error,
  );
