import { expect, test } from "vitest";
import { acpWorld, CART, gatewayFor, refusalOf } from "../../payments/support.js";
import { openConsole } from "../console-support.js";

test("the console lists payments and rates, filters them, and verifies one", { timeout: 60_000 }, async () => {
  let isFailing = false;
  const intercept = (request, honest) =>
    isFailing && request.url.endsWith("/complete") ? new Response("", { status: 500 }) : honest();
  const { project, buyer } = await acpWorld({ intercept, seller: { currency: "EUR" }, rates: { EUR: "1.08" } });
  await buyer.checkout("shop", CART);
  isFailing = true;
  await refusalOf(buyer.checkout("shop", CART));

  const page = await openConsole({ ...(await gatewayFor(project)), token: await project.controlToken() }, "#/payments");
  await page.getByText("EUR/USD").waitFor();
  const rows = page.getByRole("row").filter({ hasText: "by acp" });
  expect(await rows.allInnerTexts()).toEqual([
    expect.stringContaining("Pending"),
    expect.stringMatching(/Settled.*\$0.27/s),
  ]);
  await page.getByRole("button", { name: "Settled" }).click();
  await expect.poll(() => rows.count(), { timeout: 15_000 }).toBe(1);
  await rows.getByRole("button", { name: "Verify" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Verify" }).click();
  await page.getByText("Observed as settled.").waitFor();
});
