import { expect, test } from "vitest";
import { openProject } from "../../src/index.js";
import { readPolicy } from "../../src/project/stored-policy.js";
import { serve } from "../support/cli.js";
import { writeConfig } from "../support/folders.js";
import { chat, configFor, ENV, openTestProject, post, simulatedProvider } from "../support/gateway.js";
import { acpWorld, buyerWith, CART, plainServer, refusalOf } from "./support.js";

const TOKEN = `0x${"ab".repeat(20)}`;
const agents = { fixer: { budget: "USD 2", allow: ["/models/*", "/tools/api/*"] } };

function paymentsAt(url, { network, asset, seller, ...rest } = {}) {
  return {
    networks: { local: { chain_id: 31337, rpc: url, key: `0x${"11".repeat(32)}`, ...network } },
    assets: { tusd: { network: "local", address: TOKEN, decimals: 6, currency: "USD", ...asset } },
    sellers: { api: { rail: "x402", url, assets: "tusd", ...seller } },
    ...rest,
  };
}

test.each([
  [{ seller: { url: "http://shop.example" } }, /sellers.api.url.*https/s],
  [{ seller: { assets: "usdc" } }, /sellers.api.assets.*no "usdc" under payments.assets/s],
  [{ seller: { rail: "visa" } }, /x402, acp or transfer/],
  [{ seller: { max_validity: "48h" } }, /max_validity.*24h/s],
  [{ seller: { payto: TOKEN } }, /payto/],
  [{ asset: { address: 12 } }, /address.*in quotes/s],
  [{ asset: { currency: "eur" } }, /no "EUR" under payments.rates/],
  [{ rates: { EUR: "1,08" } }, /with a point/],
  [{ rates: { EUR: { feed: TOKEN } } }, /needs network/],
])("a mistake is named with its fix: %j", async (change, message) => {
  const folder = writeConfig({ agents, payments: paymentsAt("https://shop.example", change) });
  await expect(openProject(folder, { env: {} })).rejects.toThrow(message);
});

test("secrets that the file spells out are used and never stored", async () => {
  const { merchant } = await acpWorld();
  const card = { number: "4242 4242 4242 4242", exp_month: 1, exp_year: 35, cvc: "987" };
  const vault = { ...merchant.settings.vault, key: "made-up-vault-key", card };
  const shop = { ...merchant.settings, key: "made-up-merchant-key", webhook_secret: "made-up-hook", vault };
  const payments = paymentsAt(shop.url, { network: { rpc: `${shop.url}/made-up-rpc` }, sellers: { shop } });
  const { project, buyer } = await buyerWith(payments, {});
  expect((await buyer.checkout("shop", CART)).payment.status).toBe("settled");
  expect(JSON.stringify((await readPolicy(project.ledger)).policy.payments)).not.toMatch(/made-up|4242 |"987"|1111111/);
});

test("an RPC URL for another chain, or a bad key, pays nothing and quotes no secret", async () => {
  const { url } = await plainServer(() => Response.json({ jsonrpc: "2.0", id: 0, result: "0x1" }));
  const seller = { rail: "transfer", pay_to: TOKEN, price: 1 };
  const refusalWith = async (network) => {
    const { buyer } = await buyerWith(paymentsAt(url, { seller, network }), {});
    return (await refusalOf(buyer.buy(url))).message;
  };
  expect(await refusalWith({})).toBe("The network local has chain_id 31337, and its rpc serves chain 1.");
  expect(await refusalWith({ chain_id: 1, key: "made-up words" })).toBe(
    "The network local has a key that is not a private key of 64 hex digits.",
  );
  expect(await refusalWith({ key: "${WALLET_KEY}" })).toContain("WALLET_KEY, which is not set");
});

test("without the optional packages the gateway serves models, and a purchase says what to install", async () => {
  const provider = await simulatedProvider();
  const env = { ...ENV, NODE_OPTIONS: `--import ${new URL("without-peers.mjs", import.meta.url)}` };
  const start = async (config) => {
    const folder = writeConfig(configFor(provider.url, config));
    const key = await (await openTestProject(folder)).token("fixer");
    const gateway = { ...(await serve(folder, { env })), key };
    expect((await chat(gateway)).status).toBe(200);
    return gateway;
  };
  const [plain, paying] = await Promise.all([start({}), start({ agents, payments: paymentsAt(provider.url) })]);
  const answer = await (await post(paying, "/v1/fetch", { url: provider.url })).text();
  expect(answer).toContain("npm install viem @x402/core @x402/evm");
  await expect.poll(() => paying.output.stderr).toContain("loading @x402");
  expect(plain.output.stderr).not.toContain("loading");
});
