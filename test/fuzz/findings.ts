import { expect, test } from "vitest";
import { sendOrderEvent } from "../../examples/support/acp-merchant.mjs";
import { MAX_JSON_DEPTH } from "../../src/core/limits.js";
import { signCapability } from "../../src/grants/capability.js";
import { encodeChain } from "../../src/grants/partners/headers.js";
import { signerOf } from "../../src/grants/partners/key-pair.js";
import { describe } from "../../src/receipts/index.js";
import { startAdminGateway } from "../admin/support.js";
import { auditLines, forge } from "../evidence/support.js";
import { capture, endOf, send, startPartnerGateway, subAgentOf } from "../partners/support.js";
import { acpWorld, gatewayFor } from "../payments/support.js";
import { serve } from "../support/cli.js";
import { chat, ENV, post } from "../support/gateway.js";
import { newSqliteStore, testLedger } from "../support/ledger.js";

test("a signed receipt of the wrong shape is described as far as it can be", () => {
  const receipt = { id: "a", kernel_key: "b", capability_id: 7, decision: { verdict: "allow" } };
  expect(describe({ ...receipt, metadata: { ledger_event: { type: 1 } } })).toMatch(
    /request +\(malformed\)\nverdict +allow\n.*SIGNATURE DOES NOT VERIFY/s,
  );
});

test.each([{ tool_name: { toString: 1 } }, { timestamp: 2n ** 63n }])(
  "an audit reports a signed %o",
  async (change) => {
    const [receipt] = await (await testLedger(await newSqliteStore(), { team: { limit: 1 } })).receipts();
    const { findings } = await auditLines(...forge([{ ...receipt, ...change }]));
    expect(findings[0]).toMatchObject({ line: 1, detail: expect.stringContaining("are malformed") });
  },
);

test("a delegation's terms are refused, and fail nothing, whatever their type or size", async () => {
  const gateway = await startAdminGateway();
  const cases = [
    [{ rate: { toString: 1 } }, "is not a rate"],
    [{ expires_in: { toString: 1 } }, "is not a duration"],
    [{ expires_in: 1e300 }, "365000 days at most"],
    [{ expires_in: "999999999w" }, "the longest duration"],
  ];
  for (const [terms, cause] of cases) {
    const response = await post(gateway, "/v1/delegate", { name: "kid", budget: "USD 1", ...terms });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(cause)]);
  }
  const { status } = await gateway.admin("/delegate", { parent: "fixer", allow: Array(200_000).fill(1) });
  expect(status).toBe(413);
});

test("an integer above 2^53 in a nonce or a partner's token is refused, and the gateway goes on", async () => {
  const local = await startPartnerGateway({ config: { tools: { shop: null } } });
  const gateway = { ...local, url: (await serve(local.folder, { env: ENV })).url };
  const tool = { ...gateway, key: await local.project.toolToken("shop") };
  const holder = subAgentOf(local.acme);
  const { headers, ...request } = await capture(gateway, holder);
  const [root, { signature: _signature, ...token }] = holder.capability;
  token.scope.grants[0].constraints = [{ type: "max_args_size", value: 2n ** 63n }];
  const capability = [root, signCapability(token, signerOf(local.acme.privateKey))];

  // The ledger's thread, which only a real gateway has, is sent its work as JSON.
  for (let round = 0; round < 2; round++) {
    const ends = await Promise.all([
      ...Array.from({ length: 3 }, () => endOf(chat(gateway, { max_tokens: 10 }))),
      endOf(post(tool, "/v1/redeem", '{"execution_nonce": {"issued_at": 18446744073709551615}, "arguments": {}}')),
      endOf(send(gateway, { ...request, headers: { ...headers, "chio-capability": encodeChain(capability) } })),
    ]);
    expect(ends).toEqual(["ok", "ok", "ok", "nonce_invalid", "capability_invalid"]);
  }
});

test("a merchant is not asked to send again an event that nests too deeply", async () => {
  const { url } = await gatewayFor((await acpWorld()).project);
  const event = JSON.parse("[".repeat(MAX_JSON_DEPTH + 1) + "]".repeat(MAX_JSON_DEPTH + 1));
  expect((await sendOrderEvent(`${url}/acp/shop`, event)).status).toBe(413);
});
