import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { expect } from "vitest";
import { formatAmount } from "../../src/core/money.js";
import { auditExport } from "../../src/evidence/audit/audit.js";
import { checkpointNow } from "../../src/evidence/log/checkpoints.js";
import { receiptPages } from "../../src/ledger/history.js";
import { allBudgets } from "../../src/ledger/status.js";
import { signCheckpoint } from "../../src/receipts/checkpoint.js";
import { sealReceipt } from "../../src/receipts/sealing.js";
import { signer } from "../support/ledger.js";

const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
const split = (count) => 2 ** Math.floor(Math.log2(count - 1));

/** MTH, PATH and SUBPROOF as RFC 9162 defines them, sharing no code with the product. */
export const literal = {
  root(leaves) {
    if (leaves.length < 2) return leaves.length === 0 ? sha256() : sha256(Buffer.of(0), leaves[0]);
    const k = split(leaves.length);
    return sha256(Buffer.of(1), literal.root(leaves.slice(0, k)), literal.root(leaves.slice(k)));
  },
  path(m, leaves) {
    if (leaves.length === 1) return [];
    const k = split(leaves.length);
    const [left, right] = [leaves.slice(0, k), leaves.slice(k)];
    return m < k
      ? [...literal.path(m, left), literal.root(right)]
      : [...literal.path(m - k, right), literal.root(left)];
  },
  proof(m, leaves, isWhole = true) {
    if (m === leaves.length) return isWhole ? [] : [literal.root(leaves)];
    const k = split(leaves.length);
    const [left, right] = [leaves.slice(0, k), leaves.slice(k)];
    return m <= k
      ? [...literal.proof(m, left, isWhole), literal.root(right)]
      : [...literal.proof(m - k, right, false), literal.root(left)];
  },
};

export async function exportOf(ledger) {
  const lines = [];
  for await (const page of receiptPages(ledger)) lines.push(...page.map(({ json }) => json));
  return lines;
}

export function auditLines(lines, notes, key = signer.publicKey) {
  const texts = lines.map((text, index) => ({ line: index + 1, text }));
  return auditExport(texts, { checkpoints: [notes].flat(), key, threads: 0 });
}

/** Audits a ledger, and expects no fault, and the same spend and limits as the ledger itself shows. */
export async function expectHonest(ledger, key = signer.publicKey) {
  const result = await auditLines(await exportOf(ledger), (await checkpointNow(ledger)).note, key);
  expect(result.findings).toEqual([]);
  for (const { name, spent, held, limit, resets_at = "life" } of await allBudgets(ledger)) {
    const window = result.budgets.findLast((it) => it.name === name && it.window.endsWith(resets_at));
    if (window)
      expect([name, ...[window.spent, window.held, window.limit].map(formatAmount)]).toEqual([
        name,
        spent,
        held,
        limit,
      ]);
  }
  return result;
}

/** What a dishonest kernel could sign: these receipts, each properly placed and sealed, and a checkpoint over them. */
export function forge(receipts, by = signer) {
  const lines = receipts.map(
    ({ id: _id, signature: _signature, ...body }, index) =>
      sealReceipt({ ...body, metadata: { ...body.metadata, log_position: index + 1 } }, by).json,
  );
  return [lines, signCheckpoint("forged", { size: lines.length, root: literal.root(lines) }, by)];
}

/** What is wrong with a document under its published JSON Schema, as JSON would carry it. */
export function schemaErrors(name, document) {
  const validate = new Ajv({ allowUnionTypes: true }).compile(published(`schemas/${name}.schema.json`));
  return validate(JSON.parse(JSON.stringify(document))) ? [] : validate.errors;
}

export function published(name) {
  return JSON.parse(readFileSync(new URL(`../../conformance/${name}`, import.meta.url), "utf8"));
}
