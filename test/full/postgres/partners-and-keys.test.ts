import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { sweep } from "../../../src/ledger/rules/recovery.js";
import { isAuthoritativeSpendReceipt } from "../../../src/receipts/index.js";
import { callAs, capture, endOf, send, startPartnerGateway, subAgentOf } from "../../partners/support.js";
import { serve } from "../../support/cli.js";
import { writeConfig } from "../../support/folders.js";
import { ENV } from "../../support/gateway.js";
import { startCluster } from "../../support/postgres.js";

vi.setConfig({ testTimeout: 120_000 });

test("two machines on PostgreSQL spend a proof once, and one that lacks a rotated key fails closed", async () => {
  const first = await startPartnerGateway({ config: { store: (await (await startCluster()).newDatabase()).url } });
  const { project, provider, acme } = first;
  const machine = writeConfig(first.settings);
  mkdirSync(join(machine, ".chio"));
  const copyKey = () => cpSync(join(first.folder, ".chio/kernel.key"), join(machine, ".chio/kernel.key"));
  copyKey();
  const second = await serve(machine, { env: ENV });

  const request = await capture(first, subAgentOf(subAgentOf(acme)));
  const ends = await Promise.all([first, second, first, second].map((gateway) => endOf(send(gateway, request))));
  expect(ends.sort()).toEqual(["ok", "proof_replayed", "proof_replayed", "proof_replayed"]);
  await project.ledger.commit(sweep, null);

  await project.keys.rotate();
  const refused = await callAs(second, acme);
  expect([refused.status, await refused.text()]).toEqual([503, expect.stringContaining("copy .chio/kernel.key")]);
  expect(provider.requests).toHaveLength(1);
  copyKey();
  expect(await endOf(callAs(second, acme))).toBe("ok");

  const keys = await project.keys.admitted();
  const spent = (await project.history.receipts()).filter((receipt) => isAuthoritativeSpendReceipt(receipt, keys));
  expect(spent.map(({ kernel_key }) => kernel_key).reverse()).toEqual(keys.map(({ key }) => key));
});
