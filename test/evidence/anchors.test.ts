import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../examples/support/listen.mjs";
import { anchorIfDue } from "../../src/evidence/anchors/schedule.js";
import { checkAnchorRecords } from "../../src/receipts/index.js";
import { chio } from "../support/cli.js";
import { temporaryFolder, writeConfig } from "../support/folders.js";
import { openTestProject } from "../support/gateway.js";
import { newSqliteStore, setClock, testLedger, USD } from "../support/ledger.js";

const agents = { fixer: { budget: "USD 1" } };
const recordsIn = (folder) => readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
const reasonsOf = (records, key) => checkAnchorRecords(records, key).faults.map(({ reason }) => reason);

test("an outsider's folder checks across a key rotation, and shows a record that is lost or changed", async () => {
  const project = await openTestProject(writeConfig({ agents, anchors: { folder: "kept" } }));
  const firstKey = project.publicKey;
  for (const act of [() => project.freeze(), () => project.keys.rotate(), () => project.unfreeze(), () => {}]) {
    await act();
    await project.log.anchor();
  }
  const records = recordsIn(join(project.directory, "kept"));
  expect(records.map(({ previous_size }) => previous_size)).toEqual([0, 2, 3]);
  for (const key of [firstKey, project.publicKey]) expect(reasonsOf(records, key)).toEqual([]);
  expect(reasonsOf(records.toSpliced(1, 1), firstKey)).toEqual(["ConsistencyUnproven"]);
  expect(reasonsOf(records.with(2, { ...records[2], consistency: [] }), firstKey)).toEqual(["LogForked"]);
  expect(reasonsOf([records[0], null], "ab".repeat(32))).toEqual(Array(2).fill("CheckpointSignatureInvalid"));
});

test("a ledger that was rolled back and went on cannot hide it from the folder", async () => {
  const [kept, copy] = [temporaryFolder(), temporaryFolder()];
  const folder = writeConfig({ agents, anchors: { folder: kept } });
  const first = await openTestProject(folder);
  await first.log.anchor();
  await first.close();
  cpSync(folder, copy, { recursive: true });
  const check = () => chio(kept, ["log", "check", ".", "--key", first.publicKey]);
  for (const [place, code] of [
    [folder, 0],
    [copy, 1],
  ]) {
    const project = await openTestProject(place);
    await project.topUp("fixer", "USD 1");
    await project.log.anchor();
    expect(await check()).toMatchObject({
      code,
      stdout: code ? expect.stringContaining("LogForked") : await project.log.checkpoint(),
    });
  }
});

test("a URL is sent an unacknowledged record again before a newer one, and is never stored or shown", async () => {
  const received = [];
  const keeper = await listen(
    async (request) => new Response(null, { status: received.push(await request.json()) === 2 ? 500 : 204 }),
  );
  onTestFinished(() => keeper.stop());
  const project = await openTestProject(writeConfig({ agents, anchors: { url: `${keeper.url}/s3cret-path` } }));
  await project.log.anchor();
  await project.freeze();
  expect(await project.log.anchor()).toMatchObject([{ kind: "url", size: 1, failure: "the URL answered 500" }]);
  await project.unfreeze();
  expect(await project.log.anchor()).toMatchObject([{ size: 3, failure: undefined }]);
  expect(received.map(({ previous_size }) => previous_size)).toEqual([0, 1, 1, 2]);
  expect(reasonsOf(received, project.publicKey)).toEqual([]);
  await project.close();
  expect(readFileSync(join(project.directory, ".chio/ledger.db")).includes("s3cret")).toBe(false);
});

test("a destination whose variable is unset says so, and stops no other", async () => {
  const project = await openTestProject(writeConfig({ agents, anchors: { folder: "kept", url: "${ANCHOR_URL}" } }));
  expect(await project.log.anchor()).toMatchObject([
    { size: 1 },
    { size: 0, failure: expect.stringContaining("ANCHOR_URL") },
  ]);
});

test("gateways take turns, once an interval, and only when the log has grown", async () => {
  setClock("2027-03-10T12:00:00Z");
  const store = await newSqliteStore();
  const gateways = [await testLedger(store, { fixer: { limit: USD } }), await testLedger(store, {})];
  let deliveries = 0;
  const destination = { kind: "url", address: "a", deliver: async () => void deliveries++ };
  const roundAt = async (time) => {
    setClock(`2027-03-10T${time}:00Z`);
    await Promise.all(gateways.map(({ ledger }) => anchorIfDue(ledger, destination, 3_600_000)));
    return deliveries;
  };
  expect(await roundAt("12:00")).toBe(1);
  await gateways[0].spend("fixer", 1);
  expect([await roundAt("12:59"), await roundAt("13:00"), await roundAt("15:00")]).toEqual([1, 2, 2]);
});

test("a process that makes calls anchors with no command", async () => {
  const project = await openTestProject(writeConfig({ agents, anchors: { folder: "kept" } }));
  await project.agent("fixer");
  await expect.poll(() => project.log.anchors(), { timeout: 20_000 }).toMatchObject([{ size: 1 }]);
  expect(recordsIn(join(project.directory, "kept"))).toHaveLength(1);
});

test.for([
  [{ every: "1h" }, "needs a folder, a url or a network"],
  [{ url: "example.com/anchors" }, "must start with https://"],
  [{ network: "base" }, 'needs "base" under payments.networks'],
])("anchors of %j get a message", async ([anchors, message]) => {
  await expect(openTestProject(writeConfig({ agents, anchors }))).rejects.toThrow(message);
});
