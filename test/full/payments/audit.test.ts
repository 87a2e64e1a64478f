import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ownChain, x402World } from "../../payments/support.js";
import { chio } from "../../support/cli.js";

test("an export with every ending of a payment passes the audit", { timeout: 90_000 }, async () => {
  const chain = await ownChain();
  const failing = () => new Response("", { status: 500 });
  const sellers = [
    ({ honest }) => honest(),
    ({ honest }) => honest().then(failing),
    failing,
    () => new Response("unpaid goods"),
  ];
  const { project, buyer, url, folder, money } = await x402World(chain, { paid: (call) => sellers.shift()(call) });
  while (sellers.length > 0) await buyer.buy(url);
  await chain.warp(301);
  await project.payments.check();
  expect(await money()).toEqual({ spent: "0.50", held: "0.00" });

  writeFileSync(join(folder, "note"), (await chio(folder, ["log", "checkpoint"])).stdout);
  writeFileSync(join(folder, "export"), (await chio(folder, ["receipt", "export"])).stdout);
  const audit = await chio(folder, ["audit", "export", "--checkpoint", "note", "--key", project.publicKey]);
  expect(audit.code, audit.stdout + audit.stderr).toBe(0);
});
