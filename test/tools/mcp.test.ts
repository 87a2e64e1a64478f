import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { hashJson } from "../../src/core/hash.js";
import { isAuthoritativeSpendReceipt } from "../../src/receipts/index.js";
import { temporaryFolder } from "../support/folders.js";
import { budgetOf, chat, PROVIDER_KEY, post } from "../support/gateway.js";
import {
  EVERYTHING,
  FILESYSTEM,
  httpToolServer,
  mcpClient,
  NICKEL,
  storedText,
  TOOL_SECRET,
  textOf,
  toolGateway,
} from "./fixtures.js";

it("shares one budget between server-everything, server-filesystem and model calls", async () => {
  const files = temporaryFolder();
  writeFileSync(join(files, "note.txt"), "a private note");
  const tools = {
    everything: { command: EVERYTHING, env: { API_KEY: "${TOOL_SECRET}" }, prices: { ...NICKEL, "get-env": "USD 0" } },
    files: { command: [...FILESYSTEM, files], prices: { "*": "USD 0.10" } },
  };
  const gateway = await toolGateway(tools, { budget: "USD 0.22" });
  const [everything, filesystem] = await Promise.all([
    mcpClient(gateway, "everything"),
    mcpClient(gateway, "files", "auto"),
  ]);
  const read = { name: "read_text_file", arguments: { path: join(files, "note.txt") } };

  expect(textOf(await everything.callTool({ name: "echo", arguments: { message: "hi" } }))).toBe("Echo: hi");
  expect((await chat(gateway)).status).toBe(200);
  await filesystem.listTools();
  expect((await filesystem.callTool(read)).structuredContent).toEqual({ content: "a private note" });

  const refused = await filesystem.callTool(read);
  expect(refused).toMatchObject({ isError: true, _meta: { "chio/refusal": "budget" } });
  expect(textOf(refused)).toContain("The budget of fixer cannot cover this call");
  expect((await chat(gateway)).status).toBe(402);

  const environment = JSON.parse(textOf(await everything.callTool({ name: "get-env" })));
  expect(environment.API_KEY).toBe("[redacted]");
  expect(Object.keys(environment).filter((name) => !/^(HOME|LOGNAME|PATH|SHELL|TERM|USER)$/.test(name))).toEqual([
    "API_KEY",
  ]);
  for (const secret of [TOOL_SECRET, PROVIDER_KEY, "a private note", "note.txt"]) {
    expect(storedText(gateway.folder)).not.toContain(secret);
  }
});

describe.each([
  ["2025-11-25", "legacy"],
  ["2026-07-28", { pin: "2026-07-28" }],
])("a client of revision %s", (revision, mode) => {
  async function connect(fixer = {}, settings = {}, moreTools = {}) {
    const server = await httpToolServer(moreTools);
    const gateway = await toolGateway({ web: { url: server.url, prices: NICKEL, ...settings } }, fixer);
    return { server, gateway, project: gateway.project, client: await mcpClient(gateway, "web", mode) };
  }

  it("gets a result whose receipt proves the spend, and shows no arguments", async () => {
    const { client, project } = await connect();
    const result = await client.callTool({ name: "echo", arguments: { b: 1, a: "é" } });
    const receipt = await project.history.receipt(result._meta["chio/receipt-id"]);
    expect(client.getNegotiatedProtocolVersion()).toBe(revision);
    expect(client.getInstructions()).toBe("Be brief.");
    expect(result._meta["chio/refusal"]).toBeUndefined();
    expect(isAuthoritativeSpendReceipt(receipt, project.publicKey)).toBe(true);
    expect(receipt.action).toEqual({ parameters: {}, parameter_hash: hashJson({ a: "é", b: 1 }) });
    expect(await budgetOf(project)).toMatchObject({ spent: "0.05", held: "0.00" });
  });

  it("lists for free only what it may call, and is refused the rest", async () => {
    const { client, project, server } = await connect({ allow: ["/tools/web/echo"] });
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["echo"]);
    expect(await project.history.receipts({ agent: "fixer" })).toEqual([]);
    const { _meta } = await client.callTool({ name: "pid" });
    expect(_meta["chio/refusal"]).toBe("scope");
    expect((await project.history.receipt(_meta["chio/receipt-id"])).decision.verdict).toBe("deny");
    expect(server.calls).toEqual([]);
  });

  it("is offered nothing but tools", async () => {
    const { client } = await connect();
    expect(Object.keys(client.getServerCapabilities())).toEqual(["tools"]);
    await expect(client.request({ method: "resources/read", params: { uri: "demo://a" } })).rejects.toThrow(
      /not found/i,
    );
  });

  it("hears progress, and may leave without making the outcome unknown", async () => {
    let finish;
    const slow = async (_args, { mcpReq }) => {
      const params = { progressToken: mcpReq._meta.progressToken, progress: 1, message: `using ${TOOL_SECRET}` };
      const finished = new Promise((resolve) => (finish = resolve));
      await mcpReq.notify({ method: "notifications/progress", params });
      return finished;
    };
    const { client, project } = await connect({}, { headers: { "x-api-key": "${TOOL_SECRET}" } }, { slow });
    const progress = await new Promise((onprogress) =>
      client.callTool({ name: "slow" }, { onprogress }).catch(() => {}),
    );
    expect(progress).toEqual({ progress: 1, message: "using [redacted]" });
    await client.close();
    finish({ content: [] });
    await expect.poll(() => budgetOf(project), { timeout: 10_000 }).toMatchObject({ spent: "0.05", held: "0.00" });
  });

  it("gets an approved call through by sending it again, once", async () => {
    const { client, project, server } = await connect({ approve_above: "USD 0.05", wait: "0" });
    const call = (to) => client.callTool({ name: "echo", arguments: { to } });
    await project.approve((await call("a"))._meta["chio/approval-id"]);
    expect((await call("b"))._meta["chio/refusal"]).toBe("approval_pending");
    expect(textOf(await call("a"))).toBe('{"to":"a"}');
    expect((await call("a")).isError).toBe(true);
    expect(server.calls).toHaveLength(1);
  });

  it("never has one request id dispatched twice", async () => {
    const { client, server } = await connect();
    const call = () => client.callTool({ name: "echo", _meta: { "chio/request-id": "once" } });
    const first = await call();
    expect((await call())._meta).toMatchObject({
      "chio/refusal": "duplicate_request",
      "chio/receipt-id": first._meta["chio/receipt-id"],
    });
    expect(server.calls).toHaveLength(1);
  });
});

it("answers a request that cannot be served with a JSON-RPC error, and forwards nothing", async () => {
  const server = await httpToolServer();
  const gateway = await toolGateway({ web: { url: server.url, prices: NICKEL }, own: { prices: NICKEL } });
  const headers = { accept: "application/json, text/event-stream" };
  const send = async (path, body, key = gateway.key) => {
    const response = await post({ ...gateway, key }, path, body, { headers });
    return [response.status, (await response.json()).error.data.refusal];
  };
  const list = { jsonrpc: "2.0", id: 1, method: "tools/list" };
  const call = (args) => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":${args}}}`;
  expect(await send("/mcp/web", list, "chio_wrong")).toEqual([401, "unknown_key"]);
  for (const name of ["nowhere", "own", "models"])
    expect(await send(`/mcp/${name}`, list)).toEqual([404, "unmetered_route"]);
  expect(await send("/mcp/web", [list])).toEqual([400, "malformed"]);
  expect(await send("/mcp/web", call('{"path":"/a","path":"/b"}'))).toEqual([400, "malformed"]);
  const rounded = await post(gateway, "/mcp/web", call('{"id":9007199254740993}'), { headers });
  expect(await rounded.text()).toContain("Send an integer above 2^53 as a string");
  await gateway.project.freeze();
  expect(await send("/mcp/web", list)).toEqual([403, "frozen"]);
  expect(server.calls).toEqual([]);
});

it("keeps server-filesystem inside a path_prefix, against .. and a look-alike folder", async () => {
  const root = realpathSync(temporaryFolder());
  for (const name of ["work", "work-private"]) {
    mkdirSync(join(root, name));
    writeFileSync(join(root, name, "note.txt"), name);
  }
  const guards = [{ for: "/tools/files/*", paths: [join(root, "work")] }];
  const gateway = await toolGateway({ files: { command: [...FILESYSTEM, root], prices: NICKEL } }, {}, { guards });
  const client = await mcpClient(gateway, "files");
  const read = (folder) =>
    client.callTool({ name: "read_text_file", arguments: { path: `${root}/${folder}/note.txt` } });
  expect(textOf(await read("work"))).toBe("work");
  for (const folder of ["work-private", "work/../work-private"]) {
    expect((await read(folder))._meta["chio/refusal"]).toBe("guard");
  }
  expect(await budgetOf(gateway.project)).toMatchObject({ spent: "0.05", held: "0.00" });
});
