import { expect } from "vitest";
import { gatewayFor, ownChain, x402World } from "../../payments/support.js";
import { clientOf, unique } from "../client.js";
import { checkMessage, fuzz, SECRET } from "../harness.js";

async function sellerWorld(chain, answers) {
  const agent = { budget: "USD 1000000", per_call: "USD 10" };
  const world = await x402World(chain, { agent, tokens: 10n ** 12n, ...answers });
  const { url, key } = await gatewayFor(world.project);
  const send = clientOf(url, { blamingOthers: true });
  return { ...world, buy: (body) => send(key, "/v1/fetch", body) };
}

fuzz("an x402 seller's challenges and settlement headers", 20, async () => {
  const chain = await ownChain();
  const { address: asset, name, version } = chain.token;
  const terms = { scheme: "exact", network: chain.network, asset, payTo: asset, amount: "10", maxTimeoutSeconds: 60 };
  const challenge = {
    x402Version: 2,
    resource: { url: "/api/paid", description: SECRET },
    accepts: [{ ...terms, extra: { name, version } }],
    extensions: { bazaar: { info: {} } },
  };
  const settlement = { success: true, transaction: `0x${"33".repeat(32)}`, network: chain.network, payer: asset };
  let said = new Map();
  const saying = (status, header, sample) => () =>
    new Response("sunny", {
      status,
      headers: { [header]: (said.get(sample) ?? Buffer.from(JSON.stringify(sample))).toString("base64") },
    });
  const answers = {
    unpaid: saying(402, "payment-required", challenge),
    paid: saying(200, "payment-response", settlement),
  };
  const { buy, url, authorizations, money, project } = await sellerWorld(chain, answers);

  async function check(bytes, sample) {
    said = new Map([[sample, bytes]]);
    const before = await money();
    const bought = await buy(JSON.stringify({ url }));
    const after = await money();
    const signed = authorizations.splice(0).map(({ payload }) => Number(payload.authorization.value));
    const taken = Math.round((after.spent - before.spent + (after.held - before.held)) * 1e6);
    expect(signed).toEqual(taken > 0 ? [taken] : []);
    // This seller never goes to the chain, whatever it says.
    if (bought) expect(JSON.parse(bought).payment.status).toBe("pending");
    checkMessage(JSON.stringify(await project.history.receipts({ limit: 1 })));
    return bought;
  }
  return { samples: [challenge, settlement], check };
});

fuzz("paid fetches", 20, async () => {
  const { buy, seller, requests } = await sellerWorld(await ownChain(), { unpaid: () => new Response("free") });
  const purchase = {
    url: `SELLER/api/a?b=${SECRET}`,
    method: "PUT",
    headers: { "x-key": SECRET },
    body: SECRET,
    max_price: "USD 1",
    request_id: "UNIQUE",
    governed_intent: { purpose: "a" },
  };
  let count = 0;
  async function check(bytes) {
    // The address is filled in after the change, so that no case can name another host.
    const body = unique(bytes, count++).toString("latin1").replaceAll("SELLER/", `${seller.url}/`);
    const bought = await buy(Buffer.from(body, "latin1"));
    for (const { url } of requests.splice(0)) expect(new URL(url).pathname).toMatch(/^\/api(\/|$)/);
    return bought;
  }
  return { samples: [purchase], check };
});
