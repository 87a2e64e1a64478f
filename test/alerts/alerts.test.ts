import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, test, vi } from "vitest";
import { claimAlert } from "../../src/evidence/alerts/outbox.js";
import { alertWatcher } from "../../src/evidence/alerts/watcher.js";
import { catchUp } from "../../src/ledger/follower.js";
import { sendAlerts } from "../../src/project/evidence/alert-sender.js";
import { Log } from "../../src/project/log.js";
import { LOST, NOWHERE, projectWith, record } from "../reports/support.js";
import { chio } from "../support/cli.js";
import { writeConfig } from "../support/folders.js";
import { configFor, ENV, openTestProject } from "../support/gateway.js";
import { httpServer } from "../support/http.js";
import { completed, setClock, USD } from "../support/ledger.js";

const SECRET = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;

async function startReceiver(answer = () => [204]) {
  const requests = [];
  const { url } = await httpServer(async (request, reply) => {
    requests.push({ path: request.url, headers: request.headers, body: await text(request) });
    reply.writeHead(...answer(requests.length)).end();
  });
  const webhook = `${url}/private-path`;
  const verified = (secret) => requests.map(({ body, headers }) => new Webhook(secret).verify(body, headers));
  return { webhook, requests, verified };
}

/** One round of what a gateway does every second. */
function round({ ledger, directory }, alerts) {
  const sender = { ledger, directory, log: new Log({ CHIO_LOG: "silent" }) };
  return sendAlerts(sender, { at: [80, 100], ...alerts }, new AbortController().signal);
}

test("each event gives one signed alert, however many gateways watch", async () => {
  const { webhook, requests, verified } = await startReceiver();
  const agents = { team: { budget: "USD 10" }, fixer: { parent: "team", budget: "USD 10", approve_above: "USD 5" } };
  const { project, folder } = await projectWith({ agents, alerts: { webhook } });
  const gateways = [project, await openTestProject(folder), await openTestProject(folder)];
  await record(project, 0.1, { agent: "team" });
  await record(project, 6);
  const lost = await record(project, 1, { outcome: LOST });
  await record(project, 4, { outcome: completed(8.5 * USD) });
  await record(project, 2);
  await record(project, 2);
  for (const _ of [1, 2]) await Promise.all(gateways.map((gateway) => round(gateway, { webhook })));

  const alerts = verified(await project.alerts.secret()).sort((a, b) =>
    (a.type + a.data.budget).localeCompare(b.type + b.data.budget),
  );
  expect(alerts).toMatchObject([
    { type: "approval.requested", data: { agent: "fixer", approval_id: (await project.approvals())[0].id } },
    { type: "budget.refused", data: { budget: "team", agent: "fixer" } },
    { type: "budget.threshold", data: { budget: "fixer", threshold: 80, spent: "8.50" } },
    { type: "budget.threshold", data: { budget: "team", threshold: 80, spent: "8.60", limit: "10.00" } },
    { type: "call.overrun", data: { amount: "4.50", class: "detect_only" } },
    { type: "hold.unknown", data: { hold_id: lost, amount: "1.00" } },
  ]);
  expect(new Set(requests.map(({ headers }) => headers["webhook-id"])).size).toBe(6);
  expect(() => verified(SECRET)).toThrow();
});

test("a failed alert backs off, follows no redirect, and outlives the process that claimed it", async () => {
  setClock("2027-03-01T10:00:00Z");
  const answers = [[307, { location: "/elsewhere" }], [500], [429, { "retry-after": "100" }], [200]];
  const { webhook, requests } = await startReceiver((count) => answers[count - 1]);
  const { project: first, folder } = await projectWith({ alerts: { webhook } });
  await record(first, 1, { outcome: LOST });
  await catchUp(first.ledger, await alertWatcher(first.ledger, [80]));
  await first.ledger.commit(claimAlert, null);
  await first.close();

  const project = await openTestProject(folder);
  const sentAfter = async (seconds) => {
    setClock(Date.now() + seconds * 1000);
    await round(project, { webhook });
    return requests.length;
  };
  const counts = [];
  for (const seconds of [29, 1, 3, 1, 7, 1]) counts.push(await sentAfter(seconds));
  expect(await project.alerts.pending()).toMatchObject([{ last_failure: "the webhook answered 429" }]);
  for (const seconds of [99, 1, 9999]) counts.push(await sentAfter(seconds));
  expect(counts).toEqual([0, 1, 1, 2, 2, 3, 3, 4, 4]);
  expect(new Set(requests.map(({ path, headers, body }) => path + headers["webhook-id"] + body)).size).toBe(1);
});

test("in Slack's format, what an agent chose stays text", async () => {
  const { webhook, verified } = await startReceiver();
  const alerts = { webhook, format: "slack", secret: SECRET };
  const { project } = await projectWith({ alerts });
  await record(project, 1, { tool: "<!channel> & <https://example.com|*click*>\n", outcome: LOST });
  await round(project, alerts);
  expect(verified(SECRET)).toMatchObject([
    {
      mrkdwn: false,
      text: expect.stringContaining("&lt;!channel&gt; &amp; &lt;https://example.com|*click*&gt;\\u000a"),
    },
  ]);
});

test("a running process takes up alerts when they are applied, sends nothing older, and stores neither secret", async () => {
  const { webhook, requests, verified } = await startReceiver();
  const { project, folder } = await projectWith({});
  await project.runtime();
  await record(project, 0.1, { outcome: LOST });
  writeConfig(configFor(NOWHERE, { alerts: { webhook, secret: SECRET, at: "50%" } }), folder);
  await project.apply();
  await record(project, 1);

  await vi.waitUntil(async () => requests.length > 0 && (await project.alerts.pending()).length === 0, {
    timeout: 20_000,
  });
  expect(verified(SECRET)).toMatchObject([{ data: { threshold: 50 } }]);
  const stored = JSON.stringify(await project.ledger.query({ sql: "SELECT doc FROM policies", params: [] }));
  for (const secret of ["private-path", SECRET]) expect(stored).not.toContain(secret);
});

test("nothing from a spell without alerts is sent when they come back", async () => {
  const { webhook, verified } = await startReceiver();
  const alerts = { webhook, secret: SECRET };
  const { project, folder } = await projectWith({ alerts });
  const apply = async (config) => {
    writeConfig(configFor(NOWHERE, config), folder);
    await project.apply();
  };
  await apply({});
  // A gateway can make one more round before it learns of the change.
  await round(project, alerts);
  await record(project, 0.1, { outcome: LOST });
  await apply({ alerts });
  await record(project, 0.2, { outcome: LOST });
  await round(project, alerts);
  expect(verified(SECRET)).toMatchObject([{ data: { amount: "0.20" } }]);
});

test("a process that ends at once still sends its alerts", async () => {
  const { webhook, requests } = await startReceiver();
  const { project } = await projectWith({ alerts: { webhook: "${HOOK}" } }, { ...ENV, HOOK: webhook });
  await project.runtime();
  await record(project, 1.9);
  await project.close();
  expect(requests).toHaveLength(1);
});

test("after a key rotation, the old secret and the new both verify", async () => {
  const { webhook, verified } = await startReceiver();
  const { folder } = await projectWith({ alerts: { webhook: "${HOOK}" } });
  const run = async (...args) =>
    (await chio(folder, args, { env: args[1] === "test" ? { HOOK: webhook } : {} })).stdout.trim();
  const before = await run("alert", "secret");
  await run("key", "rotate");
  const [after] = await Promise.all([run("alert", "secret"), run("alert", "test")]);
  expect(after).not.toBe(before);
  for (const secret of [before, after]) expect(verified(secret)).toMatchObject([{ type: "test" }]);
});

test.each([
  [{ webhook: "hooks.example.com/private" }, "must start with https://"],
  [{ webhook: "https://me:private@example.com" }, "no user or password"],
  [{ webhook: NOWHERE, secret: "private" }, "whsec_"],
  [{ webhook: NOWHERE, at: [0.8] }, "whole percentage"],
])("a mistake in %j is named, and no secret is", async (alerts, cause) => {
  const error = await projectWith({ alerts }).catch((error) => error);
  expect(error.message).toContain(cause);
  expect(error.message).not.toContain("private");
});
