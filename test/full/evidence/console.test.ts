import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { verifyProofBundle } from "../../../src/receipts/index.js";
import { startAdminGateway } from "../../admin/support.js";
import { chat } from "../../support/gateway.js";
import { button, confirm, openConsole, row, shown } from "../console-support.js";

async function downloaded(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  return readFileSync(await download.path(), "utf8");
}

test("the evidence page anchors, and hands out a checkpoint, a bundle and the report", async () => {
  const gateway = await startAdminGateway({ config: { anchors: { folder: "kept", url: "${ANCHOR_URL}" } } });
  const receiptId = (await chat(gateway)).headers.get("chio-receipt-id");
  const page = await openConsole(gateway, "#/evidence");
  await confirm(page, "Anchor now");
  await shown(row(page, "Folder")).toContain("Anchored");
  await shown(row(page, "ANCHOR_URL")).toContain("Failed");
  expect(await downloaded(page, "checkpoint.note")).toBe(await gateway.project.log.checkpoint());

  const dialog = page.getByRole("dialog");
  await button(page, "Prove").click();
  await dialog.getByLabel("Receipt id").fill(receiptId);
  await button(dialog, "Prove").click();
  expect(verifyProofBundle(JSON.parse(await downloaded(page, "bundle.json")), gateway.project.publicKey).ok).toBe(true);
  await page.keyboard.press("Escape");
  await button(page, "Comptroller report").click();
  await button(dialog, "Comptroller report").click();
  expect(JSON.parse(await downloaded(page, "comptroller.json")).charges.count).toBe(1);
}, 120_000);
