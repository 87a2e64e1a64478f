import { execFileSync } from "node:child_process";
import { placeholdersOf } from "../support/history-jobs.mjs";
import { CLI, Site } from "../support/history-site.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { CLEAN_ENV } from "../support/processes.mjs";
import { figure, printTable } from "../support/report.mjs";
import { interleave, median } from "../support/rounds.mjs";

const RUNS_A_ROUND = 3;
const NO_PROVIDER = "http://127.0.0.1:9";

/** The output is a pipe, so `--limit 100` asks for what a terminal gets. */
const LINES = `--help, status --limit 100, status AGENT, token AGENT, topup AGENT --amount $1, freeze SPARE,
  hold list --limit 100, approval list --limit 100, receipt list, receipt explain ID,
  report spend --by day, report spend, price gpt-5, status --json, hold list --json`.split(/,\s+/);

export const commands = ({ calls, agents }) => ({
  title: `commands beside Node's own start-up, with ${figure(agents)} agents, as many delegated, and ${figure(calls)} receipts`,
  async run({ rounds }) {
    const cluster = await startPostgres();
    const stores = { SQLite: new Site(calls, agents, NO_PROVIDER), PostgreSQL: new Site(calls, agents, NO_PROVIDER) };
    await stores.PostgreSQL.moveTo(cluster.url);
    const subjects = [{ args: ["-e", "0"] }];
    for (const [store, site] of Object.entries(stores)) subjects.push(...(await subjectsIn(site, store)));
    // The first run of each leaves the bytecode that later ones use.
    subjects.forEach(time);
    const [nodeMs, ...times] = (await interleave(subjects, rounds * RUNS_A_ROUND, time)).map(median);
    await cluster.stop();

    const rows = new Map();
    for (const [at, { name, store }] of subjects.slice(1).entries()) {
      const figures = { [`${store}, ms`]: figure(times[at]), [`${store} ÷ Node`]: figure(times[at] / nodeMs, 2) };
      rows.set(name, { Command: `\`chio ${name}\``, ...rows.get(name), ...figures });
    }
    console.log(`node -e 0 takes ${figure(nodeMs, 1)} ms.\n`);
    printTable([...rows.values()]);
  },
});

async function subjectsIn(site, store) {
  await site.serve();
  const fill = await placeholdersOf(site);
  await site.stop();
  const subject = (name, line = name) => ({ name, store, cwd: site.folder, args: [CLI, ...fill(line).split(" ")] });
  let edits = 0;
  const edit = () => site.writeConfig(`${site.config}  added-${++edits}: { budget: USD 1 }\n`);
  return [...LINES.map((line) => subject(line)), { ...subject("apply, with one agent more", "apply"), edit }];
}

function time({ args, cwd, edit }) {
  edit?.();
  const startMs = performance.now();
  execFileSync(process.execPath, args, { cwd, env: CLEAN_ENV, stdio: "pipe", maxBuffer: Number.POSITIVE_INFINITY });
  return performance.now() - startMs;
}
