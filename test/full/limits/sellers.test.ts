import { expect, test } from "vitest";
import { MAX_JSON_VALUES, MAX_PURCHASE_BYTES } from "../../../src/core/limits.js";
import { acpWorld, buyerWith, CART, plainServer } from "../../payments/support.js";
import { serve } from "../../support/cli.js";
import { post } from "../../support/gateway.js";

const listOf = (count, item) => `[${`${item},`.repeat(count - 1)}${item}]`;

/** How a purchase ends at a gateway with a small heap. */
async function refusalAt({ folder, env, project, money }, path, body) {
  const { url } = await serve(folder, { env: { ...env, NODE_OPTIONS: "--max-old-space-size=384" } });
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
