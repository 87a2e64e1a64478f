import { expect } from "vitest";
import { canonicalJson } from "../../../src/core/canonical-json.js";
import { sha256Hex } from "../../../src/core/hash.js";
import { signerOf } from "../../../src/grants/partners/key-pair.js";
import { gatewayFor, stoppedAfterTest } from "../../payments/support.js";
import { acme, BAD, INPUT, startEscrowChain, submissionOf, verdictOf, workProject } from "../../work/support.js";
import { clientOf, posting } from "../client.js";
import { fuzz, jsonIn, SECRET } from "../harness.js";

/** A dishonest provider signs whatever terms can be signed. */
function offerFor(bytes) {
  let provider_signature = "";
  try {
    provider_signature = signerOf(acme.privateKey).sign(canonicalJson(jsonIn(bytes)));
  } catch {}
  return Buffer.concat([
    Buffer.from(`{"provider_signature":"${provider_signature}","terms":`),
    bytes,
    Buffer.from("}"),
  ]);
}

fuzz("work routes", 40, async () => {
  const { project, agree, money } = await workProject(stoppedAfterTest(await startEscrowChain()));
  const { url, key } = await gatewayFor(project, "fixer");
  const send = clientOf(url);
  const amount = "USD 0.0001";
  const [byCommand, byReferee] = [await agree({ amount }), await agree({ amount, evaluator: "referee" })];
  const order = { provider: "acme", evaluator: "check", amount, input_hash: sha256Hex(INPUT) };
  const work = `${BAD} ${SECRET}`;

  async function post(route, bytes) {
    const answer = await send(key, `/v1/work/${route}`, route === "agreements" ? offerFor(bytes) : bytes);
    // Nobody has accepted any work, so every escrow is still held.
    expect(await money()).toMatchObject({ paid: 0, spent: 0 });
    return answer;
  }
  return posting(post, [
    ["terms", { ...order, submit_within: "2h", decide_within: "1h" }],
    ["agreements", byReferee.terms],
    ["submissions", { submission: submissionOf(byCommand, work), input_base64: btoa(INPUT), output: work }],
    ["submissions", { submission: submissionOf(byReferee, work), input: INPUT, output_base64: btoa(work) }],
    ["verdicts", verdictOf(byReferee, work, "rejected")],
  ]);
});
