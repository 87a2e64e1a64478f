import { randomInt } from "node:crypto";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { openProject } from "chio-spend";
import { verifyProofBundle } from "chio-spend/verify";
import { chio, withGateways } from "../gateways/index.mjs";
import { CALLS, copyOfHistory } from "../support/history.mjs";
import { saturate, workload } from "../support/load.mjs";
import { startInstantProvider } from "../support/providers.mjs";
import { figure, printTable } from "../support/report.mjs";
import { median } from "../support/rounds.mjs";

const PROOFS = 500;

export const evidence = {
  title: `the log's tree and proofs with ${figure(CALLS)} receipts`,
  async run(settings) {
    const folder = copyOfHistory(CALLS);
    const ids = forgetTree(folder);
    const project = await openProject(folder, { env: {} });
    const { ms: growthMs, result: note } = await timed(() => project.log.checkpoint());
    const size = Number(note.split("\n")[1]);
    const proofsMs = await timeProofs(project, ids);
    await project.close();
    const [treeMicros, callMicros] = [(1000 * growthMs) / size, 1e6 / (await callsPerSecond(settings))];
    const figures = {
      "A proof by short id, median ms": figure(median(proofsMs), 2),
      "A proof by short id, p99 ms": figure(proofsMs[Math.floor(PROOFS * 0.99)], 2),
      "Growing the tree, µs a receipt": figure(treeMicros, 1),
      "A saturated gateway, µs a call": figure(callMicros),
      // As if all of that work fell on the thread that limits the call rate.
      "Its cost to calls, % at most": figure((100 * treeMicros) / callMicros, 1),
    };
    printTable(Object.entries(figures).map(([Measure, Value]) => ({ Measure, Value })));
  },
};

async function timed(job) {
  const startMs = performance.now();
  const result = await job();
  return { ms: performance.now() - startMs, result };
}

/** Leaves the whole tree to be grown, and gives the ids of receipts chosen at random. */
function forgetTree(folder) {
  const database = new Sqlite(join(folder, ".chio/ledger.db"));
  database.exec("DELETE FROM log_nodes; DELETE FROM log_heads");
  const idAt = database.prepare("SELECT short_id FROM receipts WHERE seq = ?").pluck();
  const ids = Array.from({ length: PROOFS }, () => idAt.get(randomInt(1, CALLS)));
  database.close();
  return ids;
}

async function timeProofs(project, ids) {
  const times = [];
  for (const id of ids) {
    const { ms, result } = await timed(() => project.log.prove(id));
    if (!verifyProofBundle(result, project.publicKey).ok) throw new Error(`the proof of ${id} does not verify.`);
    times.push(ms);
  }
  return times.sort((a, b) => a - b);
}

async function callsPerSecond({ rounds, seconds, warmup }) {
  const provider = await startInstantProvider({ stream: false });
  const rate = await withGateways([chio], provider, async ([gateway]) => {
    const load = (length) => saturate(gateway, workload({ bytes: 1000 }), { connections: 64, seconds: length });
    await load(warmup);
    return (await load(rounds * seconds)).callsPerSecond;
  });
  await provider.stop();
  return rate;
}
