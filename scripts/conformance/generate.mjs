/** Writes conformance/, or the folder given, from the source. The schemas come from the formats' own types. */

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createGenerator } from "ts-json-schema-generator";
import { bundleVectors, spendVectors } from "./vectors.mjs";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const FORMATS = {
  receipt: "Receipt",
  "execution-nonce": "ExecutionNonce",
  capability: "Capability",
  "approval-token": "ApprovalToken",
  "key-rotation": "Rotation",
  "proof-bundle": "ProofBundle",
  "anchor-record": "AnchorRecord",
  "attestation-projection": "AttestationProjection",
  "comptroller-report": "ComptrollerReport",
};

const folder = process.argv[2] ?? join(ROOT, "conformance");
const write = (name, value) => writeFileSync(join(folder, name), `${JSON.stringify(value, null, 2)}\n`);
const generator = createGenerator({
  path: join(ROOT, "src/{receipts/*,grants/capability,grants/approval,evidence/comptroller-format}.ts"),
  skipTypeCheck: true,
  // A later version, or another implementation, may add members.
  additionalProperties: true,
});

mkdirSync(join(folder, "schemas"), { recursive: true });
for (const [name, type] of Object.entries(FORMATS)) write(`schemas/${name}.schema.json`, generator.createSchema(type));
write("spend.json", spendVectors());
write("bundles.json", bundleVectors());
