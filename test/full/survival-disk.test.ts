import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { formatAmount } from "../../src/core/money.js";
import { CLI } from "../support/cli.js";
import { temporaryFolder, writeConfig } from "../support/folders.js";
import { chat, configFor, ENV, gate, simulatedProvider } from "../support/gateway.js";

const DISK_BYTES = 4 * 2 ** 20;
const PATIENCE = { timeout: 20_000, interval: 20 };

/** Mounts the disk, prints an agent's key and serves. */
const SCRIPT = `set -e; mkdir .chio; mount -t tmpfs -o size=${DISK_BYTES},mode=700 none .chio
"$0" "$1" token fixer; exec "$0" "$1" serve --listen 127.0.0.1:0`;

/** `chio serve` with its ledger on a small disk, in a mount namespace that ends with it. */
async function serveOnSmallDisk(config) {
  const cwd = writeConfig(config, temporaryFolder());
  const args = ["--map-root-user", "--mount", "sh", "-c", SCRIPT, process.execPath, CLI];
  const child = spawn("unshare", args, { cwd, env: { ...ENV, PATH: "/usr/bin:/bin" } });
  const [exited, errors] = [once(child, "close"), text(child.stderr)];
  onTestFinished(() => child.kill("SIGKILL") && exited);
  let output = "";
  child.stdout.on("data", (chunk) => (output += chunk));
  await vi.waitUntil(() => /listening on \S+\s/.test(output) || child.exitCode !== null, PATIENCE);
  if (child.exitCode !== null) throw new Error(`This test needs unshare and user namespaces: ${await errors}`);
  const filler = join(`/proc/${child.pid}/root`, cwd, ".chio", "filler");
  return { key: output.split("\n")[0], url: /listening on (\S+)/.exec(output)[1], filler };
}

test("a full disk refuses calls, and with room again the same gateway records what was in flight and serves", async () => {
  const slow = gate();
  const usage = { usage: { input: 5, output: 5000 } };
  const provider = await simulatedProvider({
    answer: ({ body }) => (body.user ? slow.opened.then(() => usage) : usage),
  });
  const gateway = await serveOnSmallDisk(configFor(provider.url));
  expect((await chat(gateway)).status).toBe(200);
  const inFlight = chat(gateway, { user: "slow" });
  await vi.waitUntil(() => provider.requests.length === 2, PATIENCE);

  expect(() => writeFileSync(gateway.filler, Buffer.alloc(DISK_BYTES))).toThrow(/ENOSPC/);
  for (const refused of await Promise.all([chat(gateway), chat(gateway), chat(gateway)])) {
    expect([refused.status, (await refused.json()).error.message]).toEqual([
      503,
      expect.stringMatching(/disk is full/),
    ]);
  }
  slow.open();
  expect((await inFlight).status).toBe(503);
  expect(provider.requests).toHaveLength(2);

  rmSync(gateway.filler);
  expect((await chat(gateway)).status).toBe(200);
  const budget = await fetch(`${gateway.url}/v1/budget`, { headers: { authorization: `Bearer ${gateway.key}` } });
  expect(await budget.json()).toMatchObject({ spent: formatAmount(3 * 50_000), held: "0.00" });
}, 60_000);
