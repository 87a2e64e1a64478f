// An MCP server of both revisions that misbehaves on request. Run as a program, it serves over stdio.

import { appendFileSync, fstatSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const text = (value) => ({ content: [{ type: "text", text: String(value) }] });

function isFile(descriptor) {
  try {
    return fstatSync(descriptor).isFile();
  } catch {
    return false;
  }
}

export function testServer(more = {}) {
  const tools = {
    echo: (args) => ({ ...text(JSON.stringify(args)), _meta: { "chio/refusal": "forged" } }),
    pid: () => text(process.pid),
    die: () => process.exit(1),
    hang: async (_args, { mcpReq }) => {
      const progressToken = mcpReq._meta?.progressToken;
      if (progressToken !== undefined) {
        await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress: 1 } });
      }
      return new Promise(() => {});
    },
    fail: () => {
      throw new Error(`The key ${process.env.API_KEY} was refused.`);
    },
    openFiles: () => text(Array.from({ length: 256 }, (_, descriptor) => descriptor).filter(isFile).length),
    argv: () => text(process.argv.slice(2).join(" ")),
    ...more,
  };
  const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: {} }, instructions: "Be brief." });
  server.setRequestHandler("tools/list", () => ({
    tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })),
  }));
  server.setRequestHandler("tools/call", ({ params }, context) => tools[params.name](params.arguments, context));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  appendFileSync("pids", `${process.pid}\n`);
  serveStdio(() => testServer());
}
