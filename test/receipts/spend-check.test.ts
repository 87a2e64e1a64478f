import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson } from "../../src/core/canonical-json.js";
import { SeedSigner } from "../../src/core/signer.js";
import {
  checkAuthoritativeSpend,
  describe,
  isAuthoritativeSpendReceipt,
  parseStrictJson,
  SPEND_FAILURES,
  verifyReceipt,
} from "../../src/receipts/index.js";
import { signNonce } from "../../src/receipts/nonce.js";
import { sealReceipt } from "../../src/receipts/sealing.js";
import { completed, newSqliteStore, signer, testLedger, USD } from "../support/ledger.js";

const KEYS = [signer.publicKey];
const stranger = new SeedSigner("08".repeat(32));

async function goodReceipt() {
  const books = await testLedger(await newSqliteStore(), { fixer: { limit: 2 * USD } });
  return books.close(await books.hold("fixer", 0.8 * USD), completed(0.3 * USD));
}

/** The receipt with one member set or removed, and then properly signed again. */
function changed({ id: _id, signature: _signature, ...body }, path, value, by = signer) {
  const copy = structuredClone(body);
  const steps = path.split(".");
  steps.slice(0, -1).reduce((parent, step) => parent[step], copy)[steps.at(-1)] = value;
  return parseStrictJson(sealReceipt(copy, by).json);
}

const set = (path, value) => (receipt) => changed(receipt, path, value);
const AUTHORITY = "metadata.budget_authority";
const foreignNonce = (receipt) => {
  const { signature: _, ...terms } = receipt.metadata.execution_nonce;
  return changed(receipt, "metadata.execution_nonce", signNonce(terms, stranger));
};

const CHANGES = [
  ["ReceiptSignatureInvalid", "edited after signing", (receipt) => ({ ...receipt, tool_name: "other" })],
  ["ReceiptSignatureInvalid", "another id", (receipt) => ({ ...receipt, id: "0".repeat(64) })],
  ["ReceiptSignatureInvalid", "another algorithm", (receipt) => ({ ...receipt, algorithm: "p256" })],
  ["SignerNotAdmitted", "a stranger's key", (receipt) => changed(receipt, "kernel_key", stranger.publicKey, stranger)],
  ["NotMediatedDecision", "an advisory kind", set("receipt_kind", "advisory_evaluation")],
  ["NotPreventBoundary", "a detect-only class", set("boundary_class", "detect_only")],
  ["ObservationOutcomePresent", "an observation", set("observation_outcome", "observed")],
  ["NotMediatedTrustLevel", "advisory trust", set("trust_level", "advisory")],
  ["NotAllowDecision", "an incomplete verdict", set("decision", { verdict: "incomplete", reason: "lost" })],
  ["MissingBudgetAuthority", "no hold", set(AUTHORITY, undefined)],
  ["MissingOrWrongMediatedSpendProfile", "another profile", set(`${AUTHORITY}.mediated_spend.profile`, "v2")],
  ["HoldNotReconciled", "a reversed hold", set(`${AUTHORITY}.terminal.disposition`, "reversed")],
  ["HoldNotReconciled", "an open hold", set(`${AUTHORITY}.terminal`, undefined)],
  ["ExposureNotCommitted", "zero exposure", set(`${AUTHORITY}.authorize.exposure_units`, 0)],
  ["NonceLinkMissing", "no nonce id", set(`${AUTHORITY}.execution_nonce_id`, undefined)],
  ["NonceLinkMissing", "no nonce", set("metadata.execution_nonce", undefined)],
  ["NonceLinkMismatch", "another nonce id", set(`${AUTHORITY}.execution_nonce_id`, "en-other")],
  ["ReservedHoldMismatch", "another hold", set(`${AUTHORITY}.hold_id`, "hold-other")],
  ["NonceBindingMismatch", "another tool", set("tool_name", "other")],
  ["NonceSignatureInvalid", "a stranger's nonce", foreignNonce],
  ["ChargeInconsistent", "another charge", set("metadata.financial.cost_charged", 1)],
  ["ChargeInconsistent", "spend above the hold", set(`${AUTHORITY}.authorize.exposure_units`, 1)],
  ["UnknownGuaranteeFloor", "a floor that is no level", (receipt) => receipt, "strongest"],
  ["UnknownGuaranteeLevel", "a made-up level", set(`${AUTHORITY}.guarantee_level`, "strongest"), "advisory_posthoc"],
  ["GuaranteeLevelBelowFloor", "a higher floor", (receipt) => receipt, "partition_escrowed"],
];

test("a reconciled call's receipt proves its spend alone", async () => {
  const receipt = await goodReceipt();
  expect(checkAuthoritativeSpend(receipt, KEYS, { minimumGuarantee: "single_node_atomic" })).toEqual({
    ok: true,
    receipt,
  });
});

test("the changes below reach every reason, in order", () => {
  expect([...new Set(CHANGES.map(([reason]) => reason))]).toEqual(SPEND_FAILURES);
});

test.for(CHANGES)("%s is the reason for %s", async ([reason, , change, minimumGuarantee]) => {
  const receipt = change(await goodReceipt());
  expect(checkAuthoritativeSpend(receipt, KEYS, { minimumGuarantee })).toMatchObject({ ok: false, reason });
  expect(isAuthoritativeSpendReceipt(receipt, KEYS, { minimumGuarantee })).toBe(false);
});

test.each([
  "capability_id",
  "tool_server",
  "tool_name",
  "action.parameter_hash",
  "metadata.receipt_context.request_id",
])("a nonce bound to another %s is named", async (path) => {
  const result = checkAuthoritativeSpend(changed(await goodReceipt(), path, "other"), KEYS);
  expect(result).toEqual({ ok: false, reason: "NonceBindingMismatch", field: path.split(".").at(-1) });
});

test("a key is admitted only for its period", async () => {
  const receipt = await goodReceipt();
  const admits = (period) => isAuthoritativeSpendReceipt(receipt, [{ key: signer.publicKey, ...period }]);
  const at = receipt.timestamp;
  expect([{ validFrom: at }, { validFrom: at + 1 }, { validUntil: at }].map(admits)).toEqual([true, false, false]);
});

test("the checks never throw, whatever is offered or signed", async () => {
  const receipt = await goodReceipt();
  const paths = ["metadata", "decision", "action", AUTHORITY, `${AUTHORITY}.terminal`, "metadata.execution_nonce"];
  const refuses = (junk, json, path) => {
    expect(checkAuthoritativeSpend(junk, KEYS).reason).toBe("ReceiptSignatureInvalid");
    expect(checkAuthoritativeSpend(receipt, junk).reason).toBe("SignerNotAdmitted");
    expect(checkAuthoritativeSpend(changed(receipt, path, json), KEYS).ok).toBe(false);
    expect(verifyReceipt(changed(receipt, "action", json), KEYS).reason).toBe("ParameterHashMismatch");
  };
  fc.assert(fc.property(fc.anything(), fc.jsonValue(), fc.constantFrom(...paths), refuses), { seed: 4 });
});

test("64-bit amounts from another implementation are compared exactly", async () => {
  const huge = 2n ** 63n;
  const amounts = ["authorize.exposure_units", "terminal.exposure_units", "terminal.realized_spend_units"];
  const receipt = amounts.reduce((it, path) => changed(it, `${AUTHORITY}.${path}`, huge), await goodReceipt());
  const charging = (units) =>
    parseStrictJson(canonicalJson(changed(receipt, "metadata.financial.cost_charged", units)));
  expect(checkAuthoritativeSpend(charging(huge), KEYS).ok).toBe(true);
  expect(checkAuthoritativeSpend(charging(huge + 1n), KEYS).reason).toBe("ChargeInconsistent");
});

test("a receipt whose fields mix classes is not coherent", async () => {
  expect(verifyReceipt(changed(await goodReceipt(), "trust_level", "advisory"), KEYS).reason).toBe("ClassInconsistent");
});

test("describe() says that a signature verifies only if it does, and keeps outside text on its line", async () => {
  const receipt = await goodReceipt();
  expect(describe(receipt, KEYS)).toMatch(
    /charged +USD 0\.30, held USD 0\.80\n.*\nsigned +your kernel \S+, signature verifies$/,
  );
  expect(describe(receipt, [])).toMatch(/not an admitted key/);
  const forged = describe({ ...receipt, tool_name: "m\nsigned \u001b[2J" }, KEYS);
  expect(forged.split("\n")).toHaveLength(7);
  expect(forged).toMatch(/SIGNATURE DOES NOT VERIFY$/);
  expect(forged).not.toContain("\u001b");
});
