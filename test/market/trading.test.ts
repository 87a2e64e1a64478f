import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { generateKeyPair } from "../../src/grants/partners/index.js";
import { checkAuthoritativeSpend } from "../../src/receipts/index.js";
import { budgetOf, openTestProject, serverOf } from "../support/gateway.js";
import { mcpClient, storedText } from "../tools/fixtures.js";
import { endOf, exportOf, reconfigure, startMarket, startSeller, startTrading } from "./support.js";

const spentAtBoth = async ({ buyer, seller }) => [
  (await budgetOf(buyer.project, "researcher")).spent,
  (await budgetOf(seller.project, "acme")).spent,
];

test("a listing can be seen but not called until an operator activates it", async () => {
  const market = await startMarket();
  const { buyer, seller, buy } = market;
  const { capability } = await seller.project.market.grant("acme");
  const { listings, problems } = await buyer.project.market.discover();
  expect(problems).toEqual([]);
  expect(listings).toMatchObject([{ resource: "/tools/search/echo", price: "0.05", seller: "Otter", active_as: [] }]);
  expect(await buy()).toBe("not_configured");
  const researcher = await buyer.project.agent("researcher");
  expect(await endOf(researcher.spend("/tools/web/echo", async () => 1))).toBe("scope");
  expect(seller.tool.calls).toHaveLength(0);

  const record = await buyer.project.market.activate(listings[0].id.slice(0, 12), { capability });
  expect(record.metadata.ledger_event.listing).toMatchObject({
    issuer: seller.project.publicKey,
    price: { units: 50_000 },
  });
  expect(await buy()).toBe("ok");
  expect(await spentAtBoth(market)).toEqual(["0.05", "0.05"]);
  for (const { project } of [buyer, seller]) {
    const [receipt] = await project.history.receipts({ outcome: "allow" });
    expect(checkAuthoritativeSpend(receipt, project.publicKey).ok).toBe(true);
  }
  expect((await buyer.project.market.discover()).listings[0].active_as).toEqual(["/tools/web/echo"]);

  await buyer.project.market.deactivate("/tools/web/*");
  expect(await buy()).toBe("not_configured");
});

test("activation opens one tool, to the agents that are allowed it", async () => {
  const { buyer, seller, buy } = await startTrading();
  expect(await buy("pid")).toBe("scope");
  expect(await endOf((await buyer.project.agent("intern")).callTool("/tools/web/echo", {}))).toBe("scope");
  expect(seller.tool.calls).toHaveLength(0);

  const server = await serverOf(buyer.project);
  const client = await mcpClient({ url: server.url, key: await buyer.project.token("researcher") }, "web");
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["echo"]);
  await client.close();
});

test("the seller's ceiling stops the buyer, who is not charged for the refusal", async () => {
  const market = await startTrading();
  const ends = await Promise.all(Array.from({ length: 6 }, () => market.buy()));
  expect(ends.sort()).toEqual(["not_sent", "not_sent", "not_sent", "ok", "ok", "ok"]);
  expect(await spentAtBoth(market)).toEqual(["0.15", "0.15"]);
  expect(market.seller.tool.calls).toHaveLength(3);
});

test("a seller cannot charge above the pinned price, until the new listing is activated", async () => {
  const market = await startTrading();
  const { buyer, seller, buy, listing, capability } = market;
  await reconfigure(seller, ({ tools }) => Object.assign(tools.search.prices, { echo: "USD 0.06" }));
  expect(await buy()).toBe("not_sent");
  expect(await spentAtBoth(market)).toEqual(["0.00", "0.00"]);

  const { listings, problems } = await buyer.project.market.discover();
  expect(problems[0].problem).toBe("it no longer offers /tools/web/echo at the pinned price");
  await expect(buyer.project.market.activate(listing.id, { capability })).rejects.toThrow("No listing now on offer");
  await buyer.project.market.activate(listings[0].id, { capability });
  expect(await buy()).toBe("ok");
  expect(await spentAtBoth(market)).toEqual(["0.06", "0.06"]);
});

test("an outcome that is unknown at the seller keeps the buyer's hold, and lowers the seller's reputation", async () => {
  const { buyer, seller, buy } = await startTrading();
  expect(await buy()).toBe("ok");
  const [before] = await buyer.project.market.reputations();
  seller.tool.intercept = (response) => response.writeHead(500).end();
  expect(await buy()).toBe("outcome_unknown");
  expect(await budgetOf(buyer.project, "researcher")).toMatchObject({ spent: "0.05", held: "0.05" });
  const [after] = await buyer.project.market.reputations();
  expect(after).toMatchObject({ name: seller.project.publicKey, role: "seller", paid_calls: 1 });
  expect(after.factors[0]).toMatchObject({ name: "delivery", value: 0.5 });
  expect(before.score).toBeGreaterThan(after.score);
  await buyer.project.market.deactivate("/tools/web/*");
  expect(await buyer.project.market.reputations(after.name)).toMatchObject([{ paid_calls: 1, factors: after.factors }]);
});

test("activation needs the issuer's own capability, for this buyer and this tool", async () => {
  const { buyer, seller, listing, capability } = await startTrading();
  const activate = (given, as = undefined) => buyer.project.market.activate(listing.id, { capability: given, as });
  const rival = await startSeller(await buyer.project.market.buyerKey());
  await expect(activate((await rival.project.market.grant("acme")).capability)).rejects.toThrow("not from the key");
  await expect(activate({ ...capability, expires_at: 2 ** 33 })).rejects.toThrow("has been changed");
  await expect(activate(capability, "other")).rejects.toThrow("market: true");
  await activate(`\uFEFF${JSON.stringify(capability, null, 2)}\r\n`);

  await reconfigure(seller, ({ agents }) => Object.assign(agents.acme, { allow: ["/tools/search/pid"] }));
  await expect(activate(await seller.project.partnerCapability("acme"))).rejects.toThrow("does not cover");
  await reconfigure(seller, ({ agents }) => Object.assign(agents.acme, { public_key: generateKeyPair().publicKey }));
  await expect(activate(await seller.project.partnerCapability("acme"))).rejects.toThrow("another buyer");
});

test("a new key at the seller is reported, and cannot take over the pinned server", async () => {
  const { buyer, seller } = await startTrading();
  await seller.project.keys.rotate();
  const { listings, problems } = await buyer.project.market.discover();
  expect(problems[0].problem).toContain("signs with another key");
  const capability = await seller.project.partnerCapability("acme");
  await expect(buyer.project.market.activate(listings[0].id, { capability })).rejects.toThrow("is pinned to another");
});

test("an activation outlasts a restart, and the buyer's private key is in no ledger", async () => {
  const { buyer, buy } = await startTrading();
  expect(await buy()).toBe("ok");
  await buyer.project.close();
  const call = async (project) => endOf((await project.agent("researcher")).callTool("/tools/web/echo", {}));
  const reopened = await openTestProject(buyer.folder);
  expect(await call(reopened)).toBe("ok");

  const path = join(buyer.folder, ".chio", "market.key");
  const secret = readFileSync(path, "utf8").trim();
  rmSync(path);
  expect(storedText(buyer.folder) + (await exportOf(reopened))).not.toContain(secret);
  expect(await call(await openTestProject(buyer.folder))).toBe("not_configured");
});
