import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { partnerFetch } from "../../src/grants/partners/index.js";
import { budgetOf } from "../support/gateway.js";
import { EVERYTHING, NICKEL, textOf } from "../tools/fixtures.js";
import { capture, endOf, send, startPartnerGateway, subAgentOf } from "./support.js";

test.each(["legacy", "auto"])("a sub-agent uses an MCP server through the official client (%s)", async (mode) => {
  const config = { tools: { all: { command: EVERYTHING, prices: NICKEL } } };
  const gateway = await startPartnerGateway({ config, terms: { allow: ["/tools/all/*"] } });
  const { url, project } = gateway;
  const holder = subAgentOf(gateway.acme, { allow: ["/tools/all/echo"] });
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  onTestFinished(() => client.close());
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${url}/mcp/all`), { fetch: partnerFetch({ url, ...holder }) }),
  );
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["echo"]);
  expect(textOf(await client.callTool({ name: "echo", arguments: { message: "hi" } }))).toContain("hi");

  const call = (message) => ({
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name: "echo", arguments: { message } },
  });
  const request = await capture(gateway, holder, call("hi"), "/mcp/all");
  const proof = JSON.parse(Buffer.from(request.headers["chio-proof"], "base64url"));
  expect(proof.body).toMatchObject({ tool_server: "all", tool_name: "echo" });
  expect(await endOf(send(gateway, { ...request, body: JSON.stringify(call("bye")) }, "/mcp/all"))).toBe(
    "proof_mismatch",
  );
  expect((await budgetOf(project, "acme")).spent).toBe("0.05");
});
