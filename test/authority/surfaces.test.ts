import OpenAI from "openai";
import { expect, test } from "vitest";
import { chio } from "../support/cli.js";
import { writeConfig } from "../support/folders.js";
import { budgetOf, chat, post, serverOf, startTestGateway } from "../support/gateway.js";

test("an agent delegates over HTTP, and the child's key spends the family's money", async () => {
  const gateway = await startTestGateway({ simulator: { answer: () => ({ usage: { input: 1, output: 10_000 } }) } });
  const terms = { name: "helper", budget: "USD 0.15", allow: ["/models/flat"], expires_in: 600 };
  const { name, key, capability } = await (await post(gateway, "/v1/delegate", terms)).json();
  expect([name, capability.expires_at - capability.issued_at]).toEqual(["fixer/helper", 600]);

  const child = { ...gateway, key };
  const statuses = [await chat(child), await chat(child), await chat(child, { model: "gpt-4o" })].map(
    ({ status }) => status,
  );
  expect(statuses).toEqual([200, 402, 403]);
  expect(await budgetOf(gateway.project)).toMatchObject({ spent: "0.10" });
  await gateway.project.freeze("fixer");
  expect((await chat(child, { max_tokens: 1 })).headers.get("chio-refusal")).toBe("frozen");
});

test.each([
  [{ budget: "USD 2.01" }, 403],
  [{ allow: ["/tools/search/*"] }, 403],
  [{ name: "a/b" }, 400],
  [{ budget: 1 }, 400],
  [{ budget: "1,00" }, 400],
  [{ expires_in: -1 }, 400],
  [{ percall: "USD 1" }, 400],
])("delegating with %j is refused with %i", async (terms, status) => {
  const gateway = await startTestGateway();
  expect((await post(gateway, "/v1/delegate", { name: "helper", budget: "USD 1", ...terms })).status).toBe(status);
  expect((await gateway.project.status()).agents).toHaveLength(1);
});

test("a plain SDK is told of a parked call, and its same request goes through after chio approval approve", async () => {
  const agents = { fixer: { budget: "USD 2", approve_above: "USD 0.10" } };
  const { url, key, folder, provider } = await startTestGateway({ config: { agents } });
  const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: key });
  const ask = () =>
    openai.chat.completions.create({ model: "flat", max_tokens: 10_000, messages: [{ role: "user", content: "Hi" }] });
  await expect(ask()).rejects.toThrow(/403 .*chio approval approve apr-/);

  const pending = JSON.parse((await chio(folder, ["approval", "list", "--json"])).stdout);
  expect(pending).toMatchObject({ agent: "fixer", resource: "/models/flat", amount: "0.10" });
  expect((await chio(folder, ["approval", "approve", pending.id])).code).toBe(0);
  await ask();
  await expect(ask()).rejects.toMatchObject({ code: "approval_pending" });
  expect(provider.requests).toHaveLength(1);
});

test("the operator's token is not an agent's key, and can be revoked", async () => {
  const gateway = await startTestGateway();
  const token = await gateway.project.controlToken();
  expect((await chat({ ...gateway, key: token })).status).toBe(401);
  const { keys } = await gateway.project.runtime();
  expect((await keys.holderOf(token)).role).toBe("control");
  await gateway.project.revokeControlTokens();
  await expect(keys.holderOf(token)).rejects.toMatchObject({ code: "unknown_key" });
});

test("a confined caller's call reads unconfined if it runs a tool's program", async () => {
  const tools = { local: { command: [process.execPath, "--version"], prices: { "*": "USD 9" } } };
  const agents = { fixer: { budget: "USD 2", allow: ["/models/*", "/tools/*"] } };
  const { project, key } = await startTestGateway({ config: { tools, agents } });
  const door = await serverOf(project, { onlyKey: key, confinement: "bubblewrap" });

  await chat({ url: door.url, key });
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "run", arguments: {} } };
  const headers = { accept: "application/json, text/event-stream" };
  await (await post({ url: door.url, key }, "/mcp/local", call, { headers })).text();
  const receipts = await project.history.receipts({ agent: "fixer" });
  expect(receipts.map(({ tool_server, metadata }) => [tool_server, metadata.confinement])).toEqual([
    ["local", "unconfined"],
    ["models", "bubblewrap"],
  ]);
});

test("a child may have tools that its parent's default scope lacks, but none outside a stated scope", async () => {
  const tools = { search: { prices: { "*": "USD 0.05" } } };
  const fixer = { parent: "team", budget: "USD 2", allow: ["/models/*", "/tools/search/*"] };
  const gateway = await startTestGateway({ config: { tools, agents: { fixer, team: { budget: "USD 9" } } } });
  const call = { tool_server: "search", tool_name: "query", parameters: {}, request_id: "one" };
  const statusFor = async (key) => (await (await post({ ...gateway, key }, "/v1/evaluate", call)).json()).status;
  expect([await statusFor(gateway.key), await statusFor(await gateway.project.token("team"))]).toEqual([
    "authorized",
    "deny",
  ]);
  expect(await budgetOf(gateway.project, "team")).toMatchObject({ held: "0.05" });

  writeConfig(
    { ...gateway.settings, agents: { fixer, team: { budget: "USD 9", allow: ["/models/*"] } } },
    gateway.folder,
  );
  await expect(gateway.project.apply()).rejects.toThrow(/outside what its parent team may use/);
});
