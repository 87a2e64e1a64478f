import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { comptrollerReport } from "../../src/evidence/comptroller.js";
import { openSqliteStore } from "../../src/ledger/sqlite/store.js";
import { BOUNDARIES } from "../../src/receipts/index.js";
import { startBusyGateway } from "../admin/support.js";
import { chio } from "../support/cli.js";
import { temporaryFolder } from "../support/folders.js";
import { completed, setClock, signer, testLedger, USD } from "../support/ledger.js";
import { forge, schemaErrors } from "./support.js";

const AGENTS = { team: { limit: 9 * USD }, fixer: { parent: "team", limit: 2 * USD }, other: { limit: USD } };
const reportOf = ({ ledger }, options = {}) => comptrollerReport(ledger, signer.publicKey, { threads: 0, ...options });

async function busyLedger() {
  setClock("2027-03-10T12:00:00Z");
  const path = join(temporaryFolder(), "ledger.db");
  const books = await testLedger(() => openSqliteStore(path), AGENTS);
  await books.spend("other", 1000);
  await books.close(await books.hold("fixer", 500), completed(800));
  setClock("2027-03-10T13:00:00Z");
  await books.close(await books.hold("fixer", 40), { kind: "unknown", reason: "lost" });
  await books.close(await books.hold("fixer", 3), { kind: "not_sent", reason: "refused" });
  await books.ask("fixer", 5 * USD);
  const last = await books.close(await books.hold("fixer", 200, { isUndriven: true }), completed(70));
  return { books, last, path };
}

test("the report counts authoritative spend apart from what was observed, and cites each nonce and hold", async () => {
  const { books, last } = await busyLedger();
  const report = await reportOf(books);
  const { hold_id: holdRef, execution_nonce_id: executionNonceRef } = last.metadata.budget_authority;
  expect(report).toMatchObject({
    exposurePositions: [
      { governedMaxExposureUnits: 1743, reservedUnits: 40, settledUnits: 1570, pendingUnits: 0, adjustmentUnits: 300 },
    ],
    decisionSummary: { allowCount: 3, denyCount: 1, cancelledCount: 1, incompleteCount: 1 },
    holdRef,
    executionNonceRef,
    charges: {
      count: 3,
      rows: [{ receiptId: last.id, holdRef, executionNonceRef }, { chargedUnits: 500 }, { chargedUnits: 1000 }],
    },
    findings: [],
  });
  expect(schemaErrors("comptroller-report", report)).toEqual([]);
});

test("filters take a family and a period, and a limit cuts only the rows", async () => {
  const { books, last } = await busyLedger();
  const settled = async (filters) => (await reportOf(books, filters)).exposurePositions[0].settledUnits;
  expect([
    await settled({ agent: "team" }),
    await settled({ since: last.timestamp }),
    await settled({ until: last.timestamp }),
  ]).toEqual([570, 70, 1500]);
  const { rows } = (await reportOf(books)).charges;
  const allButOldest = await reportOf(books, { limit: rows.length - 1 });
  expect([rows.length > 2, allButOldest.charges.rows]).toEqual([true, rows.slice(0, -1)]);
  expect((await reportOf(books, { limit: 1 })).charges).toMatchObject({
    count: 3,
    truncated: true,
    rows: [{ receiptId: last.id }],
  });
});

test("a signed advisory receipt in the store is not counted, whatever it states", async () => {
  const { books, path } = await busyLedger();
  const receipts = await books.receipts();
  Object.assign(receipts[1], BOUNDARIES.advisory_only.marks, { decision: undefined });
  const database = new Sqlite(path);
  database.prepare("UPDATE receipts SET block = 0, plain_json = ? WHERE seq = 2").run(forge(receipts)[0][1]);
  database.close();
  expect(await reportOf(books)).toMatchObject({
    exposurePositions: [{ settledUnits: 570 }],
    findings: [{ kind: "SpendNotAuthoritative", line: 2 }, { kind: "LogForked" }],
  });
});

test("the command and the admin API give the report of a real gateway, whose receipts fit their schema", async () => {
  const { project, admin } = await startBusyGateway();
  const { code, stdout } = await chio(project.directory, ["report", "comptroller", "--json", "--agent", "team"]);
  const expected = {
    filters: { agent: "team" },
    exposurePositions: [{ settledUnits: 30_000, reservedUnits: 100_000 }],
  };
  expect([code, JSON.parse(stdout)]).toMatchObject([0, expected]);
  expect((await admin("/reports/comptroller", { agent: "team" })).body).toMatchObject(expected);
  for (const receipt of await project.history.receipts()) expect(schemaErrors("receipt", receipt)).toEqual([]);
});
