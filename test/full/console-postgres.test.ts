import { expect, test } from "vitest";
import { ROUTES } from "../../src/server/admin/routes.js";
import { adminClient, startBusyGateway } from "../admin/support.js";
import { serve } from "../support/cli.js";
import { ENV } from "../support/gateway.js";
import { startCluster } from "../support/postgres.js";

test("on PostgreSQL, a session from one gateway reads every list at another, and sees the first one's changes", async () => {
  const first = await startBusyGateway({ store: (await (await startCluster()).newDatabase()).url });
  const { session } = (await first.admin("/sign-in", {})).body;
  const second = adminClient((await serve(first.folder, { env: ENV })).url, session);
  for (const { method, path, input } of ROUTES) {
    if (method === "GET" && input.safeParse({}).success)
      expect([path, (await second(path)).status]).toEqual([path, 200]);
  }

  await first.project.delegate("fixer", { name: "tests", budget: "USD 0.10" });
  expect((await second("/budgets")).body.items).toMatchObject([
    { name: "team", spent: "0.03", held: "0.10" },
    { name: "fixer" },
    { name: "fixer/tests", depth: 2 },
  ]);
  await adminClient(first.url, session)("/sign-out", {});
  expect((await second("/overview")).status).toBe(401);
}, 120_000);
