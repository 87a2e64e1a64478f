import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test, vi } from "vitest";
import { auditHint } from "../../src/index.js";
import { post } from "../../src/ledger/rules/accounts.js";
import { exportOf, reconfigure, startMarket, startTrading } from "../market/support.js";
import { serverOf } from "../support/gateway.js";
import { startCluster } from "../support/postgres.js";
import { button, confirm, openConsole, row, shown } from "./console-support.js";

vi.setConfig({ testTimeout: 120_000 });

test("the market's example ends with an audited hint", async () => {
  const example = fileURLToPath(new URL("../../examples/market.mjs", import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [example], { env: {} });
  expect(stdout).toMatch(/The hint agrees with the log of [\da-f]{64}\.\n$/);
});

test("two kernels on PostgreSQL trade, score each other, flag spending and pass an audit", async () => {
  const cluster = await startCluster();
  const [sellerStore, buyerStore] = [(await cluster.newDatabase()).url, (await cluster.newDatabase()).url];
  const { buyer, seller, buy } = await startTrading({ sellerStore, buyerStore });
  expect([await buy(), await buy(), await buy(), await buy()]).toEqual(["ok", "ok", "ok", "not_sent"]);
  expect(await seller.project.market.reputations()).toMatchObject([{ paid_calls: 3, tier: "known", ceiling: "0.15" }]);
  expect(await buyer.project.market.reputations()).toMatchObject([{ role: "seller", paid_calls: 3 }]);

  // The server's clock cannot be faked, so the earlier hours are written in.
  const decide = (context) => {
    for (let hour = 3; hour < 11; hour++)
      post(context, { budgets: [{ name: "acme" }], atMs: context.nowMs - hour * 3_600_000 }, { spent: 1000 });
  };
  await seller.project.ledger.commit({ name: "backdate", decide }, undefined);
  await reconfigure(seller, ({ market }) => Object.assign(market, { behaviour: { above: "USD 0.01" } }));
  expect((await seller.project.market.checkBehaviour())[0].metadata.ledger_event.behaviour.usual_units).toBe(1000);

  const [listing] = await seller.project.market.publish();
  const { ok, findings } = await auditHint(listing, await exportOf(seller.project), { threads: 0 });
  expect([ok, findings[3].detail]).toEqual([true, "the hint says 3, and the log has 3"]);
});

test("an operator grants, activates and deactivates in the console", async () => {
  const { buyer, seller, buy } = await startMarket();
  await reconfigure(seller, ({ market }) => Object.assign(market, { name: "<img src=x onerror=alert(1)>" }));
  const selling = await openConsole({ url: seller.url, token: await seller.project.controlToken() }, "#/market");
  await button(selling, "Grant").click();
  await button(selling.getByRole("dialog"), "Grant").click();
  const capability = await selling.locator(".copyable code").innerText();

  const server = await serverOf(buyer.project);
  const page = await openConsole({ url: server.url, token: await buyer.project.controlToken() }, "#/market");
  await shown(row(page, "/tools/search/echo")).toContain("<img src=x onerror=alert(1)>: Says it back");
  await confirm(page, "Activate", { Capability: capability });
  expect(await buy()).toBe("ok");
  await shown(row(page, "/tools/web/echo")).toContain("$0.05");
  await confirm(page, "Deactivate");
  expect(await buy()).toBe("not_configured");
});
