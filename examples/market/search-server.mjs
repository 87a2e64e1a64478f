// The seller's tool: an ordinary MCP server over stdio, which knows nothing of money.

import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(() => {
  const server = new Server({ name: "search", version: "1" }, { capabilities: { tools: {} } });
  const inputSchema = { type: "object", properties: { q: { type: "string" } } };
  server.setRequestHandler("tools/list", () => ({ tools: ["query", "deep"].map((name) => ({ name, inputSchema })) }));
  server.setRequestHandler("tools/call", ({ params }) => ({
    content: [{ type: "text", text: `3 results for "${params.arguments?.q}"` }],
  }));
  return server;
});
