import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { agents, approvals, holds } from "../../src/ledger/rows.js";
import { nonceOf } from "../../src/ledger/rules/drafts.js";
import { verifyProofBundle, verifyReceipt } from "../../src/receipts/index.js";
import { startServer } from "../../src/server/server.js";
import { temporaryFolder } from "../support/folders.js";
import { budgetOf, chat, ENV, openTestProject, simulatedProvider } from "../support/gateway.js";

export const SCHEMAS = [1, 2, 3];

/** The files in each `schema-N/` were written by a release, with made-up keys. They are never written again. */
export function released(schema, name) {
  return new URL(`schema-${schema}/${name}`, import.meta.url);
}

export function releasedProject(schema) {
  const folder = temporaryFolder();
  mkdirSync(join(folder, ".chio"), { mode: 0o700 });
  copyFileSync(released(schema, "chio.yaml"), join(folder, "chio.yaml"));
  copyFileSync(released(schema, "made-up-kernel.key"), join(folder, ".chio", "kernel.key"));
  return folder;
}

/** All that the release stored is there, and its keys, holds and request ids go on working. */
export async function expectWhole(schema, folder, store, kind) {
  const { agentKey, receiptIds } = JSON.parse(readFileSync(released(schema, `${kind}.json`), "utf8"));
  const provider = await simulatedProvider({ answer: () => ({ usage: { input: 1, output: 10_000 } }) });
  const project = await openTestProject(folder, { ...ENV, STORE: store, PROVIDER_URL: provider.url });
  const receipts = await project.history.receipts();
  expect(receipts.map(({ id }) => id)).toEqual(receiptIds);
  expect(receipts.filter((receipt) => !verifyReceipt(receipt, project.publicKey).ok)).toEqual([]);
  expect(await budgetOf(project)).toMatchObject({ limit: "2.50", spent: "0.20", held: "0.10" });
  await expectColumnsToMatch(project.ledger);
  const [hold] = await project.ledger.read(({ books }) => books.select(holds));
  const lost = receipts.find(({ decision }) => decision?.verdict === "incomplete");
  expect(lost.metadata.execution_nonce).toEqual({ ...nonceOf(hold), signature: expect.any(String) });
  expect((await project.reports.spend({ since: new Date(0) })).total.spent).toBe("0.20");

  const server = await startServer(project, { host: "127.0.0.1", port: 0 });
  onTestFinished(() => server.close());
  const gateway = { url: server.url, key: agentKey };
  const repeat = await chat(gateway, {}, { headers: { "idempotency-key": "first" } });
  expect(repeat.headers.get("chio-refusal")).toBe("duplicate_request");
  expect((await chat(gateway)).status).toBe(200);
  await project.settleHold((await project.holds())[0].id, "USD 0.05");
  expect(await budgetOf(project, "team")).toMatchObject({ spent: "0.35", held: "0.00" });

  // One tree spans the receipts that the release stored and those added since.
  for (const { id } of await project.history.receipts()) {
    expect(verifyProofBundle(await project.log.prove(id), project.publicKey).ok).toBe(true);
  }
}

/** Each column that a migration filled in has what this version would write there. */
export async function expectColumnsToMatch(reader) {
  for (const table of [agents, holds, approvals]) {
    const rows = await reader.query({ sql: `SELECT doc, ${table.columns} FROM ${table.name}`, params: [] });
    expect(rows.map(({ doc: _, ...columns }) => Object.values(columns))).toEqual(
      rows.map(({ doc }) => table.valuesOf(JSON.parse(doc))),
    );
  }
}

const ODD = { state: "open", exposure: 1, ancestors: [], "\0": "\ud800 \\u0000 \\\u0001 é" };
const quoted = (row) => `'${JSON.stringify({ parameters: ODD, ...row })}'`;

/** Rows of schema 2 whose callers' arguments look like their own members, and have escapes that PostgreSQL refuses. */
export const ODD_ROWS = `INSERT INTO holds VALUES ('odd', NULL, ${quoted({ state: "unknown", exposure: 2 ** 50 })});
  INSERT INTO approvals VALUES ('odd', 'a', 's', ${quoted({ approvalId: "a", sponsor: "s", state: "denied", expiresMs: 2 ** 41 })});
  INSERT INTO agents VALUES ('odd', 's', 7, ${quoted({ sponsor: "s", ancestors: ["s/1", "s"], capability: { expires_at: 7 } })})`;

/** Makes it seem that the release is driving a call at this moment. */
export const callInFlight = () => `INSERT INTO leases VALUES ('lease-old', ${Date.now()}, '{}');
  INSERT INTO holds VALUES ('hold-old', 'lease-old', '{"owner":"lease-old"}')`;
