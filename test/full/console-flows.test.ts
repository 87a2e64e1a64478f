import { expect, test } from "vitest";
import { startAdminGateway, startBusyGateway } from "../admin/support.js";
import { budgetOf, chat } from "../support/gateway.js";
import { button, confirm, openConsole, row, shown } from "./console-support.js";

test("the tree shows spent, held and free, follows calls live, folds and searches", async () => {
  const gateway = await startBusyGateway();
  const page = await openConsole(gateway);
  await shown(row(page, "fixer")).toMatch(/\$0\.03\s+\$0\.10\s+\$1\.87/);
  await gateway.call();
  await shown(row(page, "team")).toMatch(/\$0\.06\s+\$0\.10\s+\$99\.84/);

  await button(page, "Children of team").click();
  await row(page, "fixer").waitFor({ state: "detached" });
  await page.getByLabel("Find an agent").fill("FIX");
  await row(page, "fixer").waitFor();
  await page.getByLabel("Find an agent").fill("nobody");
  await page.getByText("No agent has that name").waitFor();
});

test("a top-up by keyboard alone, with a mistake on the way, leads to its signed record", async () => {
  const gateway = await startBusyGateway();
  const page = await openConsole(gateway, "#/budgets/fixer");
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  for (let presses = 0; presses < 40 && (await focused()) !== "Top up"; presses++) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.type("1,000\n");
  await shown(page.getByRole("alert")).toContain("is ambiguous");
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.type("1.50\n");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(await focused()).toBe("Top up");
  expect((await budgetOf(gateway.project)).limit).toBe("3.50");

  await page.getByRole("link", { name: "Signed record" }).click();
  await shown(page.locator("main")).toMatch(/added USD 1\.50 to fixer.*Observed: observed after the effect/s);
  await confirm(page, "Lower the top-up", { "Right amount": "0.15" });
  expect((await budgetOf(gateway.project)).limit).toBe("2.15");
});

test("the agent of a run that has ended shows as finished", async () => {
  const gateway = await startBusyGateway();
  const { name } = await gateway.project.delegate("fixer", { name: "run-0123abcd", budget: "USD 1" });
  await gateway.project.revoke(name);
  const page = await openConsole(gateway);
  await shown(page.getByRole("row", { name: /run-0123abcd/ })).toContain("Finished");
});

test("freezing, revoking and a new key each decide the next call", async () => {
  const gateway = await startBusyGateway();
  const page = await openConsole(gateway);
  await confirm(page, "Freeze all");
  expect(await gateway.call()).toBe(403);
  await confirm(page, "Unfreeze all");
  expect(await gateway.call()).toBe(200);

  await page.getByRole("link", { name: "fixer" }).click();
  await confirm(page, "Freeze");
  expect(await gateway.call()).toBe(403);
  await confirm(page, "Unfreeze");
  await button(page, "Revoke").click();
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Escape");
  expect(await gateway.call()).toBe(200);
  await confirm(page, "Revoke");
  await shown(page.locator(".lead")).toContain("Revoked");

  await button(page, "New key").click();
  await button(page.getByRole("dialog"), "New key").click();
  const key = await page.getByRole("dialog").locator("code").innerText();
  expect([(await chat({ ...gateway, key })).status, await gateway.call()]).toEqual([200, 403]);
  await button(page, "Close").click();
  await expect.poll(() => page.content()).not.toContain(key);
});

test("an unknown hold is settled, and approvals are decided", async () => {
  const gateway = await startBusyGateway();
  const page = await openConsole(gateway, "#/holds", { width: 390 });
  await confirm(page, "Settle", { "Real cost": "0.04" });
  await page.getByText("Nothing to settle").waitFor();
  expect(await budgetOf(gateway.project)).toMatchObject({ spent: "0.07", held: "0.00" });

  await button(page, "Menu").click();
  await page.getByRole("link", { name: "Approvals 1" }).click();
  await shown(page.locator("main")).toMatch(/\$0\.60.*Buy the data/s);
  await confirm(page, "Approve");
  await page.getByText("Nothing to decide").waitFor();
  expect([await gateway.buy(), await gateway.buy("order-2")]).toEqual(["authorized", "pending_approval"]);
  await confirm(page, "Deny");
  expect(await gateway.buy("order-2")).toBe("deny");
});

test("receipts are searched and paged, and each shows its class, its hold and its checks", async () => {
  const gateway = await startBusyGateway();
  for (let count = 0; count < 50; count++) await gateway.project.topUp("team", "USD 1");
  const page = await openConsole(gateway, "#/receipts");
  const main = page.locator("main");
  await button(page, "Next").click();
  await row(page, "Config applied").waitFor();

  await page.getByLabel("Agent's name or receipt id").fill("fixer");
  await page.waitForURL(/search=fixer/);
  await page.getByLabel("Period").selectOption("Last hour");
  await page.getByLabel("Outcome").selectOption("Deny");
  await expect.poll(() => page.locator("tbody tr").count()).toBe(2);
  await page.getByRole("link", { name: "/models/flat" }).click();
  await shown(main).toMatch(/budget, USD 0\.13 committed of 2\.00.*Worst case\s+\$3\.00.*NotAllowDecision/s);
  await shown(main).toContain("Decided: authorized or denied before the effect");

  const [served] = await gateway.project.history.receipts({ outcome: "allow" });
  await page.goBack();
  await page.getByLabel("Agent's name or receipt id").fill(served.id.slice(0, 10));
  await row(page, "Allow").getByRole("link", { name: "/models/flat" }).click();
  await shown(main).toMatch(/Held\s+\$0\.10\s+Charged\s+\$0\.03\s+Released\s+\$0\.07/);
  await shown(page.getByRole("region", { name: "Guards" })).toMatch(/passed:\s+max_args_size/);
  await shown(page.getByRole("region", { name: "Does it prove spend?" })).toContain("Yes");
  await confirm(page, "Correct the charge", { "Right cost": "$0.01" });
  await shown(main).toContain("this call counts as $0.01");
});

test("spend is charted by agent and by model, and says when a budget runs out", async () => {
  const gateway = await startBusyGateway();
  const page = await openConsole(gateway, "#/spend");
  const chart = page.getByRole("slider");
  expect(await chart.locator(".column").count()).toBe(7);
  await shown(page.getByRole("region", { name: "At the recent pace" })).toMatch(/fixer\s+\$2\.\d\d\s+in \d+ hours/i);

  await button(page, "By model").click();
  await button(page, "24 hours").click();
  await expect.poll(() => chart.locator(".column").count()).toBeGreaterThanOrEqual(24);
  await chart.focus();
  // The hour may have turned since the call.
  const latest = [];
  for (const key of ["End", "ArrowLeft"]) {
    await page.keyboard.press(key);
    latest.push(await chart.getAttribute("aria-valuetext"));
  }
  expect(latest.join()).toContain("flat 0.03 USD");
});

test("an allocation is listed, and its hold cannot be settled by hand", async () => {
  const [pool, holder] = [await startAdminGateway(), await startAdminGateway()];
  await pool.project.pools.allocate("fixer", { to: await holder.project.pools.identity(), amount: "USD 0.50" });
  const page = await openConsole(pool, "#/pools");
  await shown(row(page, "fixer")).toMatch(/granted.*\$0\.50/is);
  await page.getByRole("link", { name: "Holds" }).click();
  await shown(page.getByRole("region", { name: "Open" })).toContain("$0.50");
  expect(await button(page, "Settle").count()).toBe(0);
});
