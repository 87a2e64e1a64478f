import { expect, it } from "vitest";
import { writeConfig } from "../support/folders.js";
import { openTestProject } from "../support/gateway.js";

const open = (entry) =>
  openTestProject(writeConfig(`agents:\n  a: { budget: USD 1, allow: /tools/* }\ntools:\n  ${entry}\n`), {});

it.each([
  ["s: { command: npx some-server }", /tools\.s\.command.*like \[npx, some-mcp-server\]/s],
  ["s: { command: [run, 1.10] }", /put it in quotes/],
  ["s: { command: [run], url: 'http://localhost' }", /cannot go with command/],
  ["s: { url: localhost/mcp }", /must start with https/],
  ["s: { url: 'https://me:hunter2@localhost' }", /no user or password/],
  ["s: { url: 'http://localhost', env: { A: b } }", /needs command/],
  ["s: { prices: { 'read_*': USD 1 } }", /whole name/],
  ["s: { prices: { query: 0.05 } }", /has no currency/],
  ["s: { price: {} }", /did you mean prices/],
  ["models: {}", /reserved name/],
])("names the mistake in %s", async (entry, message) => {
  await expect(open(entry)).rejects.toThrow(message);
});

it("needs a server's variables only to call it", async () => {
  const project = await open('s: { command: [run, --port, 80], env: { KEY: "${UNSET}" }, prices: { "*": $0.05 } }');
  const call = (await project.agent("a")).callTool("/tools/s/any");
  await expect(call).rejects.toThrow("tools.s.env.KEY needs the environment variable UNSET");
});
