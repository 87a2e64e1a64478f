import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../src/server/server.js";
import { startAdminGateway, startBusyGateway } from "../admin/support.js";
import { CLI } from "../support/cli.js";
import { button, openConsole, openTab, row, settled, shown } from "./console-support.js";

/** Python lends the command a terminal, and stops it when its own input ends. */
const ON_A_TERMINAL = `
import os, pty, subprocess, sys, threading
master, slave = pty.openpty()
child = subprocess.Popen(sys.argv[1:], stdin=slave, stdout=slave, stderr=slave, env={})
def relay():
    while True: os.write(1, os.read(master, 4096))
threading.Thread(target=relay, daemon=True).start()
sys.stdin.read()
child.terminate()
os._exit(child.wait())
`;

async function linkOfDemo() {
  const python = spawn("python3", ["-c", ON_A_TERMINAL, process.execPath, CLI, "demo"], {
    env: { PATH: process.env.PATH },
  });
  const exited = once(python, "exit");
  onTestFinished(async () => {
    python.stdin.end();
    expect(await exited).toEqual([0, null]);
  });
  let output = "";
  python.stdout.on("data", (text) => {
    output += text;
  });
  await expect.poll(() => output, { timeout: 25_000 }).toContain("receipt list");
  return /http:\S+#sign-in=\S+/.exec(output)[0];
}

async function visit(page, address) {
  await page.goto(new URL(address, page.url()).href);
  await page.reload();
  await settled(page);
}

test("the demo's link opens the console once, on traffic that is labelled as simulated", async () => {
  const link = await linkOfDemo();
  const page = await openTab(link);
  await row(page, "tests").waitFor();
  await shown(page.locator("main")).toMatch(/Simulated traffic.*Settle 1 hold.*Review 1 call/s);
  expect(page.url()).toBe(`${new URL(link).origin}/#/`);
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(link.split("=")[1]);
  await visit(page, "#/spend");
  expect(await page.locator(".column:has(.part)").count()).toBeGreaterThanOrEqual(6);

  await shown((await openTab(link)).getByRole("alert")).toContain("has been used");
}, 60_000);

test("the form takes only a control token, keeps none, and comes back when the session ends", async () => {
  const { url, key, token, project } = await startAdminGateway();
  const page = await openTab(url);
  const signIn = (typed) =>
    page
      .getByLabel("Control token")
      .fill(typed)
      .then(() => button(page, "Sign in").click());
  await signIn(key);
  await shown(page.getByRole("alert")).toContain("not a control token");
  await signIn(` ${token} `);
  await row(page, "fixer").waitFor();
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage, document.cookie]))).not.toContain(
    token,
  );
  await button(page, "Sign out").click();
  await signIn(token);
  await row(page, "fixer").waitFor();
  await project.revokeControlTokens();
  await shown(page.getByRole("alert")).toContain("session has ended");
});

test("markup in a model's name, a purpose or a note stays text, and no page is wider than a phone", async () => {
  const markup = `<img src=x onerror=alert(1)><b>${"w".repeat(60)}</b>`;
  const gateway = await startBusyGateway({ model: markup, purpose: markup });
  const note = await gateway.project.topUp("fixer", "USD 1", markup);
  const [served] = await gateway.project.history.receipts({ outcome: "allow" });
  const page = await openConsole(gateway, "#/", { width: 360 });
  for (const address of [
    ...["budgets/fixer", "spend?by=model", "receipts", "holds", "approvals"],
    ...[`receipts/${served.id}`, `receipts/${note.id}`, `budgets/${encodeURIComponent(markup)}`],
  ]) {
    await visit(page, `#/${address}`);
    await shown(page.locator("main")).toContain(markup);
    expect(await page.locator("main img, main b").count()).toBe(0);
    expect([address, await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([address, 360]);
  }
}, 60_000);

test("every page of a new project draws without a fault, and the theme can be switched", async () => {
  const page = await openConsole(await startAdminGateway(), "#/", { theme: "dark" });
  const links = await page.getByRole("navigation", { name: "Console" }).getByRole("link").all();
  expect(links.length).toBeGreaterThanOrEqual(5);
  for (const link of links) {
    await link.click();
    await shown(page.locator("h1")).toBe(await link.innerText());
    await settled(page);
    expect(await page.getByRole("alert").allInnerTexts()).toEqual([]);
  }
  await visit(page, "#/nowhere");
  await shown(page.locator("main")).toContain("There is no such page");

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(await background()).toBe("rgb(14, 16, 21)");
  await button(page, "Switch theme").click();
  await page.reload();
  await settled(page);
  expect(await background()).toBe("rgb(247, 248, 250)");
});

test("when the gateway stops, the figures stay and are marked as no longer live", async () => {
  const { project, token } = await startAdminGateway();
  const server = await startServer(project, { host: "127.0.0.1", port: 0 });
  const page = await openConsole({ url: server.url, token });
  await server.close();
  await shown(page.locator("main")).toMatch(/no longer live.*Is chio serve still running\?.*fixer/s);
});
