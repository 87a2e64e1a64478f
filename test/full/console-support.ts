import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

let launched;
afterAll(async () => (await launched)?.close());

function browser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = process.env.CHROMIUM ?? folders.map((folder) => join(folder, "chromium")).find(existsSync);
  if (!executablePath) throw new Error("These tests need chromium on the PATH, or its path in CHROMIUM.");
  launched ??= chromium.launch({ executablePath, args: QUIET, env: { PATH: process.env.PATH } });
  return launched;
}

/** A fresh tab. The test fails if the page throws, breaks its CSP, or asks any other origin for anything. */
export async function openTab(url, { theme = "light", width = 1280, height = 800 } = {}) {
  const context = await (await browser()).newContext({ colorScheme: theme, viewport: { width, height } });
  const page = await context.newPage();
  page.setDefaultTimeout(15_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

/** Signs in through the form, and waits until the page at `address` has loaded its data. */
export async function openConsole({ url, token }, address = "#/", options = {}) {
  const page = await openTab(`${url}/${address}`, options);
  await page.getByLabel("Control token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Skip to the content" }).waitFor();
  await settled(page);
  return page;
}

export async function settled(page) {
  await page.locator("main h1").waitFor();
  await expect.poll(() => page.locator(".loading").count(), { timeout: 15_000 }).toBe(0);
}

export function button(within, name) {
  return within.getByRole("button", { name, exact: true });
}

export function row(page, text) {
  return page.locator("tbody tr", { hasText: text });
}

/** An expectation of the text that a reader sees, which waits for live data. */
export function shown(locator) {
  return expect.poll(() => locator.innerText(), { timeout: 15_000 });
}

/** Presses an action's button, fills in its dialog by the fields' labels, and waits until it is done. */
export async function confirm(page, label, fields = {}) {
  await button(page, label).click();
  const dialog = page.getByRole("dialog");
  for (const [field, value] of Object.entries(fields)) await dialog.getByLabel(field).fill(value);
  await button(dialog, label).click();
  await dialog.waitFor({ state: "detached" });
}
