import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { auditExport } from "../../src/evidence/audit/audit.js";
import { checkAuthoritativeSpend } from "../../src/receipts/index.js";
import { writeConfig } from "../support/folders.js";
import { budgetOf, gate, openTestProject } from "../support/gateway.js";
import {
  endOf,
  exportOf,
  reconfigure,
  signAdvice,
  startMarket,
  startSource,
  startTrading,
  termsOf,
} from "./support.js";

const ceilingOf = async (project) => (await budgetOf(project, "acme")).limit;

test("a tiered partner can spend nothing before its grant", async () => {
  const { buyer, seller, buy } = await startMarket();
  const [{ id }] = (await buyer.project.market.discover()).listings;
  await buyer.project.market.activate(id, { capability: await seller.project.partnerCapability("acme") });
  expect(await buy()).toBe("not_sent");
  await expect(seller.project.market.grant("staff")).rejects.toThrow("is not tiered");
  await seller.project.market.grant("acme");
  expect(await buy()).toBe("ok");
});

test("only a new grant moves a ceiling: no score, new tiers, apply or restart does", async () => {
  const { seller, buy, capability } = await startTrading();
  expect(capability.scope.grants[0].max_total_cost.units).toBe(150_000);
  for (let call = 0; call < 3; call++) expect(await buy()).toBe("ok");
  expect(await seller.project.market.reputations()).toMatchObject([{ name: "acme", tier: "known", ceiling: "0.15" }]);

  await reconfigure(seller, ({ agents, market }) => {
    agents.acme.budget = "USD 8";
    market.tiers = { ...market.tiers, new: { ceiling: "USD 5" } };
  });
  expect(await ceilingOf(await openTestProject(seller.folder))).toBe("0.15");
  expect(await buy()).toBe("not_sent");

  await seller.project.market.grant("acme");
  expect(await budgetOf(seller.project, "acme")).toMatchObject({ limit: "8.00", spent: "0.15" });
  expect(await buy()).toBe("ok");
  await reconfigure(seller, ({ agents }) => Object.assign(agents.acme, { budget: "USD 50" }));
  expect(await ceilingOf(seller.project)).toBe("8.00");

  const [checkpoint, lines] = [
    termsOf((await seller.project.market.publish())[0]).hint.checkpoint,
    await exportOf(seller.project),
  ];
  const texts = lines.map((text, index) => ({ line: index + 1, text }));
  const audit = await auditExport(texts, { checkpoints: [checkpoint], key: seller.project.publicKey, threads: 0 });
  expect(audit.findings).toEqual([]);
  expect(audit.budgets.find(({ name }) => name === "acme")).toMatchObject({ limit: 8_000_000, spent: 200_000 });
});

test("no advisory input changes a verdict on an existing grant", async () => {
  const best = { score: 1, paid_calls: 1e6, tier: { name: "known", ceiling: 1e12 } };
  const terms = [{ name: "acme", limit_units: 1e12 }];
  const ADVICE = {
    none: async () => {},
    async praise({ seller }) {
      await signAdvice(seller.project, { type: "reputation_scored", agents: ["acme"], reputation: best, terms });
      await signAdvice(seller.project, { type: "ceiling_set", agents: ["acme"], terms, granted_units: 1e12 });
      await reconfigure(seller, ({ market }) => Object.assign(market, { tiers: { all: { ceiling: "USD 20" } } }));
      expect((await seller.project.market.reputations())[0].tier).toBe("all");
    },
    async blame({ buyer, seller }) {
      const partner = await seller.project.agent("acme");
      for (let call = 0; call < 5; call++) expect(await endOf(partner.callTool("/tools/search/die", {}))).toBe("scope");
      await reconfigure(seller, ({ market }) =>
        Object.assign(market, { tiers: { top: { score: 0.7, ceiling: "USD 1" } } }),
      );
      expect((await seller.project.market.reputations())[0].tier).toBeUndefined();
      await signAdvice(seller.project, { type: "behaviour_flagged", agents: ["acme"] });
      await signAdvice(buyer.project, { type: "behaviour_flagged", agents: ["researcher"] });
    },
    async listings({ buyer, seller, listing }) {
      const free = { ...termsOf(listing.signed), tool_name: "pid", price: { units: 0, currency: "USD/6" } };
      await signAdvice(buyer.project, { type: "listing_activated", listing: free });
      await reconfigure(seller, ({ market }) => Object.assign(market, { offers: ["/tools/search/pid"] }));
      expect((await buyer.project.market.discover()).listings).toMatchObject([{ resource: "/tools/search/pid" }]);
    },
  };

  for (const [name, advise] of Object.entries(ADVICE)) {
    const market = await startTrading();
    const verdicts = [];
    for (const tool of ["echo", "pid", "echo", "echo", "echo"]) {
      await advise(market);
      verdicts.push(await market.buy(tool));
    }
    expect(verdicts, name).toEqual(["ok", "scope", "ok", "ok", "not_sent"]);
    expect(await budgetOf(market.seller.project, "acme"), name).toMatchObject({ limit: "0.15", spent: "0.15" });
    expect((await budgetOf(market.buyer.project, "researcher")).spent, name).toBe("0.15");
  }
});

test("listings and scores are signed as advisory, and never count as spend", async () => {
  const { seller } = await startTrading();
  const advice = await seller.project.history.receipts({ outcome: "evaluated" });
  expect(advice.map(({ tool_name }) => tool_name)).toEqual(["reputation_scored", "listing_published"]);
  for (const receipt of advice) {
    expect(receipt.describe()).toMatch(/verdict +advisory: .*\nclass +advisory_evaluation, advisory_only/);
    expect(checkAuthoritativeSpend(receipt, seller.project.publicKey)).toMatchObject({ reason: "NotMediatedDecision" });
  }
});

test("the behaviour guard flags an unusual hour once, raises an alert, and denies nothing", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2027-01-04T08:10:00Z") });
  onTestFinished(() => vi.useRealTimers());
  const { opened: alert, open } = gate();
  const webhook = await startSource(async (response, request) => {
    open(await json(request));
    response.end();
  });
  const settings = {
    alerts: { webhook },
    tools: { work: { prices: { small: "USD 0.50", large: "USD 4" } } },
    agents: { fixer: { budget: "USD 100", allow: ["/tools/*"] }, novice: { budget: "USD 100", allow: ["/tools/*"] } },
  };
  const folder = writeConfig(settings);
  const project = await openTestProject(folder);
  const spend = async (name, tool) => endOf((await project.agent(name)).spend(`/tools/work/${tool}`, async () => 1));
  for (let hour = 0; hour < 8; hour++) {
    await spend("fixer", "small");
    expect(await project.market.checkBehaviour()).toEqual([]);
    vi.setSystemTime(Date.now() + 3_600_000);
  }
  const side = { settings, folder, project };
  await reconfigure(side, (it) => Object.assign(it, { market: { behaviour: { enabled: false } } }));
  for (const name of ["fixer", "novice"]) await spend(name, "large");
  expect(await project.market.checkBehaviour()).toEqual([]);

  // The running kernel finds it by itself, even once the hour is over.
  await reconfigure(side, (it) => Object.assign(it, { market: undefined }));
  vi.setSystemTime(Date.now() + 3_600_000);
  expect(await alert).toMatchObject({ type: "behaviour.flagged" });
  expect(await project.market.checkBehaviour()).toEqual([]);
  const flags = await project.history.receipts({ outcome: "evaluated" });
  expect(flags).toMatchObject([{ boundary_class: "advisory_only", metadata: { attribution: { agent: "fixer" } } }]);
  expect(flags[0].metadata.ledger_event.summary).toBe(
    "fixer spent USD 4.00 in the hour from 2027-01-04T16:00:00Z, and usually spends USD 0.50",
  );
  expect(await spend("fixer", "large")).toBe("ok");
  expect((await project.market.reputations("fixer"))[0].factors.at(-1)).toMatchObject({ value: 0.75 });
});
