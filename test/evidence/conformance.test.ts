import { expect, test } from "vitest";
import { runConformance } from "../../src/evidence/conformance.js";
import {
  checkAuthoritativeSpend,
  parseStrictJson,
  SPEND_FAILURES,
  verifyProofBundle,
} from "../../src/receipts/index.js";
import { published, schemaErrors } from "./support.js";

const vectors = published("spend.json");

test("the check gives each vector's reason, and the vectors reach every reason", () => {
  for (const { name, receipt, key, minimum_guarantee, reason } of vectors) {
    if (name === "a repeated member") expect(() => parseStrictJson(receipt)).toThrow("repeats a key");
    else
      expect([
        name,
        checkAuthoritativeSpend(parseStrictJson(receipt), key, { minimumGuarantee: minimum_guarantee }).reason,
      ]).toEqual([name, reason]);
  }
  expect(new Set(vectors.flatMap(({ reason }) => reason ?? []))).toEqual(new Set(SPEND_FAILURES));
});

test.for(published("bundles.json"))("a bundle: $name", ({ bundle, key, reason }) => {
  expect(verifyProofBundle(bundle, key).reason).toBe(reason);
});

test("the schema takes a good receipt, and refuses one that mixes classes", () => {
  const receipt = JSON.parse(vectors[0].receipt);
  expect(schemaErrors("receipt", receipt)).toEqual([]);
  expect(schemaErrors("receipt", { ...receipt, trust_level: "advisory" })).not.toEqual([]);
});

async function failuresOf(script, options = {}) {
  const results = [];
  for await (const result of runConformance(["sh", "-c", script], options)) results.push(result);
  return Object.fromEntries(results.filter(({ failure }) => failure).map(({ name, failure }) => [name, failure]));
}

test("a consumer fails if it believes a label, refuses everything, or crashes", async () => {
  const believer = await failuresOf(`grep -q '"trust_level": *"mediated"'`);
  expect(believer["an advisory kind labelled mediated"]).toMatch(/^counted as spend/);
  expect(believer["merely labelled: a mediated allow with a charge and no hold"]).toMatch(/MissingBudgetAuthority/);
  expect(believer).not.toHaveProperty(["a reconciled call"]);
  expect((await failuresOf("exit 1"))["a reconciled call"]).toMatch(/^refused/);
  expect((await failuresOf("exit 3"))["a denial"]).toMatch(/^exited with 3/);
});

test("guarantee levels are tested only when asked for, and the consumer is told the floor", async () => {
  const script = 'test "$CHIO_MIN_GUARANTEE {floor}" = "ha_linearizable ha_linearizable"';
  expect(await failuresOf(script)).not.toHaveProperty(["a level below the floor"]);
  expect((await failuresOf(script, { guarantees: true }))["a level below the floor"]).toMatch(/^counted as spend/);
});
