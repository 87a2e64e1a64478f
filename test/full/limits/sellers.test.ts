import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { MAX_JSON_VALUES, MAX_PURCHASE_BYTES, MAX_REPLY_BYTES } from "../../../src/core/limits.js";
import { acpWorld, buyerWith, CART, plainServer } from "../../payments/support.js";
import { serve } from "../../support/cli.js";
import { budgetOf, ENV, post } from "../../support/gateway.js";
import { httpToolServer, mcpClient, NICKEL, textOf, toolGateway } from "../../tools/fixtures.js";

const SMALL_HEAP = { NODE_OPTIONS: "--max-old-space-size=384" };
const listOf = (count, item) => `[${`${item},`.repeat(count - 1)}${item}]`;

/** How a purchase ends at a gateway with a small heap. */
async function refusalAt({ folder, env, project, money }, path, body) {
  const { url } = await serve(folder, { env: { ...env, ...SMALL_HEAP } });
  const { error } = await (await post({ url, key: await project.token("buyer") }, path, body)).json();
  expect(await money()).toEqual({ spent: "0.00", held: "0.00" });
  return error.message;
}

test.each([
  ["as many mistakes as JSON may hold", () => `{"totals": ${listOf(MAX_JSON_VALUES - 10, "0")}}`],
  ["as many values as fit a reply", () => listOf(Math.floor(MAX_PURCHASE_BYTES / 3) - 1, "{}")],
])("a merchant's answer with %s is refused", { timeout: 120_000 }, async (_, answer) => {
  const world = await acpWorld({ intercept: () => new Response(answer()) });
  expect(await refusalAt(world, "/v1/checkout", { seller: "shop", ...CART })).toContain("the answer is not ACP");
});

test.each([
  ["0", "no x402 challenge"],
  ["{}", "is not supported"],
])("a challenge with a long list of %s is refused", { timeout: 120_000 }, async (item, cause) => {
  const challenge = `{"x402Version": 1, "accepts": ${listOf(MAX_JSON_VALUES / 2 - 10, item)}}`;
  const { url } = await plainServer(() => new Response(challenge, { status: 402 }));
  const world = await buyerWith({
    networks: { local: { chain_id: 1, rpc: url } },
    assets: { usdc: { network: "local", address: `0x${"22".repeat(20)}`, decimals: 6, currency: "USD" } },
    sellers: { weather: { rail: "x402", url, assets: "usdc" } },
  });
  expect(await refusalAt(world, "/v1/fetch", { url })).toContain(cause);
});

test("an MCP server's reply is bounded once inflated, and one past a limit keeps its hold", {
  timeout: 180_000,
}, async () => {
  const tool = await httpToolServer();
  const { folder, key, project } = await toolGateway({ web: { url: tool.url, prices: NICKEL } });
  const client = await mcpClient({ key, ...(await serve(folder, { env: { ...ENV, ...SMALL_HEAP } })) }, "web");
  async function answeredWith(extra, type = "application/json", frame = (json) => json) {
    tool.intercept = (response, { id }) => {
      const result = `{"resultType": "complete", "content": [{"type": "text", "text": "ok"}], "extra": ${extra}}`;
      const body = gzipSync(frame(`{"jsonrpc": "2.0", "id": ${JSON.stringify(id)}, "result": ${result}}`), {
        level: 1,
      });
      response.writeHead(200, { "content-type": type, "content-encoding": "gzip" }).end(body);
    };
    return textOf(await client.callTool({ name: "echo", arguments: { text: "a" } }));
  }
  const VALUES_AROUND = 9;
  const most = MAX_JSON_VALUES - VALUES_AROUND;

  expect(await answeredWith(listOf(most + 1, "0"))).toContain("TOO_MANY_JSON_VALUES");
  const afterQuote = (json) => `: "\ndata: ${json}\n\n`;
  expect(await answeredWith(listOf(5 * most, "{}"), "text/event-stream", afterQuote)).toContain("outcome_unknown");
  expect(await answeredWith("0".padEnd(MAX_REPLY_BYTES))).toContain("REPLY_TOO_LARGE");
  expect(await answeredWith(listOf(most, "0"))).toBe("ok");
  expect(await answeredWith(JSON.stringify('\\",'.repeat(2 * most)))).toBe("ok");
  expect(await budgetOf(project)).toMatchObject({ spent: "0.10", held: "0.15" });
});
