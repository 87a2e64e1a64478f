import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { canonicalJson } from "../../src/core/canonical-json.js";
import { hashJson, sha256Hex } from "../../src/core/hash.js";
import { parseStrictJson } from "../../src/core/json-document.js";
import { verifySignature } from "../../src/core/signature.js";
import { SeedSigner } from "../../src/core/signer.js";
import { hasValidLinks, hasValidSignature, timeStatus } from "../../src/grants/capability.js";
import { checkAuthoritativeSpend, verifyReceipt } from "../../src/receipts/index.js";
import { hasValidSeal, sealReceipt } from "../../src/receipts/sealing.js";
import { readVectors, vectorPath } from "../support/vectors.js";

const casesOf = (file) => readVectors("chio", file).cases;

describe("canonical JSON", () => {
  test.each(readdirSync(vectorPath("jcs", "input")))("RFC 8785 %s", (file) => {
    const text = (folder) => readFileSync(vectorPath("jcs", folder, file), "utf8");
    expect(canonicalJson(parseStrictJson(text("input")))).toBe(text("output"));
  });

  test.each(casesOf("canonical.v1.json"))("$id", ({ input_json, canonical_json }) => {
    expect(canonicalJson(parseStrictJson(input_json))).toBe(canonical_json);
  });
});

describe("hashing", () => {
  test.each(casesOf("hashing.v1.json"))("$id", ({ input_utf8, sha256_hex }) => {
    expect(sha256Hex(input_utf8)).toBe(sha256_hex);
  });

  test.each(casesOf("governed-intent.json"))("$id", ({ intent, intent_hash }) => {
    expect(hashJson(intent)).toBe(intent_hash);
  });
});

const signing = readVectors("chio", "signing.v1.json");

describe("signing", () => {
  test.each([...signing.json_cases, ...signing.utf8_cases])("$id", (vector) => {
    const message = vector.input_utf8 ?? canonicalJson(parseStrictJson(vector.input_json));
    const signer = new SeedSigner(vector.signing_key_seed_hex ?? signing.signing_key_seed_hex);
    expect(verifySignature(message, vector.signature_hex, vector.public_key_hex)).toBe(vector.expected_verify);
    expect(signer.sign(message) === vector.signature_hex && signer.publicKey === vector.public_key_hex).toBe(
      vector.expected_verify,
    );
  });
});

describe("receipts", () => {
  test.each(casesOf("receipt.v1.subset.json"))("$id", ({ receipt, expected }) => {
    const { id, signature: _, ...body } = receipt;
    const keys = [expected.signer_key_hex];
    expect(sealReceipt(body, new SeedSigner("00".repeat(32))).id === id).toBe(expected.receipt_id_valid);
    expect(hasValidSeal(receipt)).toBe(expected.signature_valid);
    expect(verifyReceipt(receipt, keys).ok).toBe(expected.signature_valid && expected.parameter_hash_valid);
    expect(verifyReceipt(receipt, []).ok).toBe(expected.ok);
    // None of them carries a hold, so even a signed "Authorized" is not spend.
    const reasons = { allow: "MissingBudgetAuthority", deny: "NotAllowDecision", none: "NotMediatedDecision" };
    const reason = expected.signature_valid ? reasons[expected.decision] : "ReceiptSignatureInvalid";
    expect(checkAuthoritativeSpend(receipt, keys).reason).toBe(reason);
  });
});

describe("capabilities", () => {
  test.each(casesOf("capability.v1.subset.json"))("$id", ({ capability, expected, verify_at }) => {
    expect(hasValidSignature(capability)).toBe(expected.signature_valid);
    expect(hasValidLinks(capability)).toBe(expected.delegation_chain_shape_valid);
    expect(timeStatus(capability, verify_at)).toBe(expected.time_status);
  });
});
