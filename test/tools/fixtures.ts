import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";
import { ENV, startTestGateway } from "../support/gateway.js";
import { httpServer } from "../support/http.js";
import { testServer } from "./server.mjs";

const node = (script) => [process.execPath, fileURLToPath(new URL(script, import.meta.url))];
export const TEST_SERVER = node("./server.mjs");
export const EVERYTHING = [
  ...node("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js"),
  "stdio",
];
export const FILESYSTEM = node("../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");

export const TOOL_SECRET = "made-up-tool-secret-0123456789";
export const NICKEL = { "*": "USD 0.05" };

/** A gateway whose agent `fixer` has USD 2, and may use every model and tool. */
export function toolGateway(tools, fixer = {}, rest = {}) {
  const agents = { fixer: { budget: "USD 2.00", allow: ["/models/*", "/tools/*"], ...fixer } };
  return startTestGateway({ config: { tools, agents, ...rest }, env: { ...ENV, TOOL_SECRET } });
}

export async function mcpClient({ url, key }, server, mode = "legacy") {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  onTestFinished(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp/${server}`), { requestInit }));
  return client;
}

/** The test server over HTTP. While `intercept` is set, it answers tool calls in the server's place. */
export async function httpToolServer(moreTools = {}) {
  const handler = createMcpHandler(() => testServer(moreTools));
  const state = { calls: [], intercept: undefined };
  const { url, close } = await httpServer(async (request, response) => {
    const { method, headers } = request;
    const parsedBody = method === "POST" ? await json(request) : undefined;
    response.setHeader("connection", "close");
    if (parsedBody?.method === "tools/call") {
      state.calls.push({ headers, url: request.url });
      if (state.intercept) return state.intercept(response, parsedBody);
    }
    const answer = await handler.fetch(new Request("http://localhost/", { method, headers }), { parsedBody });
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    return Readable.from(answer.body ?? []).pipe(response);
  });
  return Object.assign(state, { url: `${url}/mcp`, close });
}

export const textOf = (result) => result.content.map((part) => part.text).join("\n");

/** Every byte that the project keeps. */
export function storedText(folder) {
  const files = readdirSync(join(folder, ".chio"), { withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ name }) => readFileSync(join(folder, ".chio", name), "latin1")).join("");
}

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
