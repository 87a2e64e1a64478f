import { expect, onTestFinished, test, vi } from "vitest";
import { MAX_LISTINGS, MAX_LISTINGS_BYTES } from "../../src/core/limits.js";
import { auditHint, openProject } from "../../src/index.js";
import { readCatalogue } from "../../src/market/catalogue.js";
import { fetchCatalogue } from "../../src/project/market/discovery.js";
import { chio } from "../support/cli.js";
import { writeConfig } from "../support/folders.js";
import {
  exportOf,
  reconfigure,
  signAdvice,
  startMarket,
  startSeller,
  startSource,
  startTrading,
  termsOf,
} from "./support.js";

const served = async ({ url }) => (await (await fetch(`${url}/market/v1/listings`)).json()).listings;
const relist = (project, signed, change) =>
  signAdvice(project, { type: "listing_published", listing: { ...termsOf(signed), ...change } });

test("a gateway signs listings once, renews them at half their life, and drops a withdrawn offer", async () => {
  const { seller } = await startMarket();
  const [first, ...others] = (await Promise.all(Array.from({ length: 8 }, () => served(seller)))).flat();
  expect(others).toEqual(Array(7).fill(first));
  expect(await seller.project.history.receipts({ outcome: "evaluated" })).toHaveLength(1);

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 13 * 3_600_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(termsOf((await served(seller))[0]).expires_at).toBeGreaterThan(termsOf(first).expires_at);
  await reconfigure(seller, ({ market }) => Object.assign(market, { offers: [] }));
  expect(await served(seller)).toEqual([]);
});

test("a changed, expired, borrowed or malformed listing is left out, and spoils no other", async () => {
  const { seller } = await startMarket();
  const [good] = await served(seller);
  const { hint } = termsOf(good);
  const [rival] = await served(await startSeller("ab".repeat(32)));
  const resigned = (change) => relist(seller.project, good, change);
  const cases = [
    [JSON.parse(JSON.stringify(good).replace('"units":50000', '"units":1')), "its signature does not verify"],
    [null, "its signature does not verify"],
    [{ ...good, kernel_key: { toString: 1 } }, "its signature does not verify"],
    [(await seller.project.history.receipts({ outcome: "observed" }))[0], "it is some other receipt"],
    [rival, "it is for a gateway at another URL"],
    [await resigned({ expires_at: good.timestamp }), "it has expired"],
    [await resigned({ expires_at: 2 ** 40 }), "it lasts longer than a listing may"],
    [await resigned({ tool_name: "*" }), "its terms are malformed"],
    [await resigned({ tool_server: "../v1" }), "its terms are malformed"],
    [await resigned({ price: { units: -1, currency: "USD/6" } }), "its terms are malformed"],
    [await resigned({ hint: termsOf(rival).hint }), "its hint has no checkpoint by its own key"],
    [
      await resigned({ hint: { ...hint, receipt_volume: 999 } }),
      "its hint claims more calls than its log has receipts",
    ],
  ];
  for (const [bad, reason] of cases) {
    const { listings, problems } = await readCatalogue(
      JSON.stringify({ listings: [bad, good] }),
      seller.url,
      good.timestamp,
    );
    expect(problems).toEqual([`a listing is left out, since ${reason}`]);
    expect(listings.map(({ signed }) => signed.id)).toEqual([good.id]);
  }
});

test("a source is bounded in size, count and time, and its redirect is not followed", async () => {
  let followed = 0;
  const elsewhere = await startSource((response) => response.end(String(++followed)));
  const cases = [
    [(response) => response.writeHead(302, { location: elsewhere }).end(), "it answered HTTP 302"],
    [(response) => response.end(Buffer.alloc(MAX_LISTINGS_BYTES + 1, " ")), "its answer is over 2 MiB"],
    [(response) => response.end("<html>"), "its answer is not a list of listings"],
    [(response) => response.end("[".repeat(100_000)), "its answer is not a list of listings"],
    [
      (response) => response.end(JSON.stringify({ listings: Array(MAX_LISTINGS + 1) })),
      "it has more than 200 listings",
    ],
  ];
  for (const [answer, problem] of cases) {
    expect(await fetchCatalogue(await startSource(answer))).toEqual({ listings: [], problems: [problem] });
  }
  expect(followed).toBe(0);
  const largest = await startSource((response) => response.end('{"listings": []}'.padEnd(MAX_LISTINGS_BYTES)));
  expect(await fetchCatalogue(largest)).toEqual({ listings: [], problems: [] });
  const stalled = await startSource((response) => response.write("{"));
  expect((await fetchCatalogue(stalled, 100)).problems).toEqual(["it did not answer within 0.1 s"]);
});

test("listings are searched and ranked with reasons, and a seller's text stays text", async () => {
  const { buyer, seller } = await startMarket();
  const cheaper = await startSeller("ab".repeat(32), { price: "USD 0.01" });
  await reconfigure(cheaper, ({ market }) => Object.assign(market, { name: "\u001b[2JÉcho\nlst-forged\u202e" }));
  const down = await startSource((response) => response.writeHead(503).end());
  await reconfigure(buyer, ({ market }) => market.sources.push(down, `${cheaper.url}/`));

  const { listings, problems } = await buyer.project.market.discover("SAYS  echo");
  expect(listings.map(({ url }) => url)).toEqual([cheaper.url, seller.url]);
  expect(problems).toEqual([{ source: down, problem: "it answered HTTP 503" }]);
  expect(listings[1].reasons.map(({ value }) => value)).toEqual([0.2, 0.5, 0, 0.5]);
  expect(listings[1].score).toBe(0.33);
  expect((await buyer.project.market.discover("otter")).listings).toHaveLength(1);

  const { code, stdout } = await chio(buyer.folder, ["market", "list", "--why"]);
  expect(code).toBe(0);
  expect(stdout).toContain('The seller says "\\u001b[2JÉcho\\nlst-forged\\u202e"');
  expect(stdout).toContain("USD 0.05 a call, against USD 0.01 for the cheapest");
});

test("at one price, a seller that has served well ranks above a stranger, and its outages are counted", async () => {
  const { buyer, seller, buy } = await startTrading();
  const stranger = await startSeller("ab".repeat(32));
  await reconfigure(buyer, ({ market }) => market.sources.push(stranger.url));
  const order = async () => (await buyer.project.market.discover()).listings.map(({ url }) => url);
  expect(await buy()).toBe("ok");
  expect(await order()).toEqual([seller.url, stranger.url]);

  await seller.tool.close();
  await seller.project.topUp("acme", "USD 1");
  for (let call = 0; call < 5; call++) expect(await buy()).toBe("not_sent");
  const [{ factors }] = await buyer.project.market.reputations();
  expect(factors[1]).toMatchObject({ name: "availability", reason: "1 paid calls reached it, 5 could not" });
});

test("an auditor confirms a true hint, and names each false claim and a doctored export", async () => {
  const { seller, buy } = await startTrading();
  const { project } = seller;
  await buy();
  await reconfigure(seller, ({ tools }) => Object.assign(tools.search.prices, { echo: "USD 0.04" }));
  await buy();
  const child = await (await project.agent("staff")).delegate({ name: "one", budget: "USD 1" });
  for (const tool of ["echo", "pid"]) await child.callTool(`/tools/search/${tool}`, {});
  await project.revoke("staff/one");
  await project.revoke("acme");
  const [honest] = await project.market.publish();
  const { hint } = termsOf(honest);
  expect(hint).toMatchObject({ receipt_volume: 3, buyers: 2, revoked_buyers: 1 });
  await project.token("staff");
  await (await project.agent("staff")).callTool("/tools/search/echo", {});

  const audit = async (signed, edit = (lines) => lines) =>
    auditHint(signed, edit(await exportOf(project)), { threads: 0 });
  const faultsOf = ({ ok, findings }) =>
    ok || findings.filter(({ result }) => result === "differs").map(({ claim }) => claim);
  const confirmed = await audit(honest);
  expect(confirmed).toMatchObject({ ok: true, issuer: project.publicKey });
  expect(confirmed.findings.map(({ result }) => result)).toEqual(Array(6).fill("matches"));

  const lies = {
    receipt_volume: { hint: { ...hint, receipt_volume: 4 } },
    buyers: { hint: { ...hint, buyers: 3 } },
    revoked_buyers: { hint: { ...hint, revoked_buyers: 0 } },
    price: { price: { units: 10_000, currency: "USD/6" } },
    period: { hint: { ...hint, since: hint.since + 86_400 } },
  };
  for (const [claim, change] of Object.entries(lies)) {
    expect(faultsOf(await audit(await relist(project, honest, change)))).toEqual([claim]);
  }
  const withoutRevocation = (lines) => lines.filter((line) => !line.includes("the operator revoked acme"));
  expect((await audit(honest, withoutRevocation)).findings[0]).toMatchObject({ claim: "log", result: "differs" });

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 86_400_000 });
  onTestFinished(() => vi.useRealTimers());
  const stale = await audit(await relist(project, honest, { hint: { ...hint, since: hint.since + 86_400 } }));
  expect(stale.findings[1].detail).toMatch(/^its checkpoint leaves out \d+ receipts/);
});

test.each([
  [{ market: { offers: ["/tools/search/query"] } }, "offers need the URL"],
  [{ market: { url: "https://a.example", offers: ["/models/default"] } }, "must name one MCP tool"],
  [{ market: { url: "https://a.example", offers: ["/tools/search/other"] } }, "has no price"],
  [{ market: { url: "https://a.example", offers: ["/tools/none/query"] } }, 'needs a server "none"'],
  [{ market: { sources: ["https://user:made-up@a.example"] } }, "must have no user"],
  [{ market: { tiers: { good: { score: 80, ceiling: "USD 1" } } } }, "from 0 to 1"],
  [{ agents: { acme: { budget: "USD 1", tiered: true } } }, "give the agent a public_key"],
  [{ tools: { web: { market: true, prices: { "*": "USD 0" } } } }, "an activated listing supplies"],
])("a mistake in the config names its fix: %j", async (change, message) => {
  const tools = { search: { command: ["search"], prices: { query: "USD 0.05" } } };
  const folder = writeConfig({ tools, agents: { team: { budget: "USD 1" } }, ...change });
  await expect(openProject(folder, { env: {} })).rejects.toThrow(message);
});
