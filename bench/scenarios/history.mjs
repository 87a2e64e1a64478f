import { execFileSync } from "node:child_process";
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openProject } from "chio-spend";
import { chromium } from "playwright-core";
import { AGENT_COUNT, CALLS, SMALL } from "../support/history.mjs";
import * as jobs from "../support/history-jobs.mjs";
import { Site } from "../support/history-site.mjs";
import { saturate, workload } from "../support/load.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { CLEAN_ENV, peakMegabytes } from "../support/processes.mjs";
import { startInstantProvider } from "../support/providers.mjs";
import { figure, printTable, range } from "../support/report.mjs";
import { interleave, median } from "../support/rounds.mjs";

const SIZE = `${figure(AGENT_COUNT)} agents, as many delegated, and ${figure(CALLS)} receipts`;
const CONNECTIONS = 64;
/** The console's quickest refresh. Here every page, and every report, comes that often. */
const REFRESH_MS = 2000;
const PROBE_MS = 5;
const MEMORY_SAMPLE_MS = 100;

export const history = ({ isOnPostgres = false } = {}) => ({
  title: `requests, commands, library calls and console pages, in a small project and with ${SIZE}${isOnPostgres ? ", on PostgreSQL" : ""}`,
  async run(settings) {
    const provider = await startInstantProvider({ stream: false });
    const sites = [new Site(SMALL.calls, SMALL.agents, provider.url), new Site(CALLS, AGENT_COUNT, provider.url)];
    const clusters = isOnPostgres ? [await startPostgres(), await startPostgres()] : [];
    for (const [at, { url }] of clusters.entries()) await sites[at].moveTo(url);
    for (const site of sites) await site.serve();
    const fills = await Promise.all(sites.map(jobs.placeholdersOf));
    const time = async (heading, listOf) => {
      const lists = await Promise.all(sites.map((site, at) => listOf(site, fills[at], at)));
      await printTimes(heading, lists, sites[1], settings);
    };

    await time("Request", jobs.requests);
    const browser = await launchChromium();
    await time("Console page", (site, fill) => jobs.consolePages(site, fill, browser));
    await browser.close();
    const projects = await Promise.all(sites.map(({ folder }) => openProject(folder, { env: {} })));
    // These run on the thread that would probe the gateway.
    const calls = projects.map((project, at) => jobs.libraryCalls(project, fills[at]));
    await printTimes("Library call", calls, undefined, settings);
    for (const project of projects) await project.close();
    await time("Command, with its start-up", jobs.commands);
    for (const running of [...sites, ...clusters, provider]) await running.stop();
  },
});

export const historyLoad = {
  title: `the call rate during pages, reports and exports, with ${SIZE}`,
  async run(settings) {
    const provider = await startInstantProvider({ stream: false });
    const site = new Site(CALLS, AGENT_COUNT, provider.url);
    await site.serve();
    const fill = await jobs.placeholdersOf(site);
    const [polls, reports] = [jobs.polls(site, fill), jobs.reports(site, fill)];
    const exporting = (format) => (signal) =>
      site.chio(["receipt", "export", "--format", format], { signal, stdout: "ignore" });
    await printSlowdowns(site, settings, {
      "Every page and `/metrics`, each 2 s": (signal) => inTurn(polls, REFRESH_MS / polls.size, signal),
      "A report, each 2 s": (signal) => inTurn(reports, REFRESH_MS, signal),
      "An export": exporting("jsonl"),
      "A CSV export": exporting("csv"),
    });
    await site.stop();
    await provider.stop();
  },
};

export const wholeLog = {
  title: `commands that read the whole log, with ${SIZE}`,
  async run() {
    const site = new Site(CALLS, AGENT_COUNT, "http://127.0.0.1:9");
    const pathOf = (name) => join(site.folder, name);
    writeFileSync(pathOf("note"), await site.chio(["log", "checkpoint"]));
    const stdout = openSync(pathOf("export"), "w");
    const rows = [await costOf(site, "receipt export", { stdout })];
    closeSync(stdout);
    const key = (await site.chio(["key"])).trim();
    rows.push(await costOf(site, "audit export", { more: ["--checkpoint", "note", "--key", key] }));
    rmSync(pathOf("export"));
    for (const line of ["receipt export --format csv", "report comptroller", "backup backup.db"])
      rows.push(await costOf(site, line));
    rmSync(pathOf("backup.db"));
    const postgres = await startPostgres();
    rows.push(await costOf(site, "store copy", { more: [postgres.url] }));
    await postgres.stop();
    printTable(rows);
  },
};

function launchChromium() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const args = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"];
  return chromium.launch({ executablePath, args, env: CLEAN_ENV });
}

/** A job may give a function that tidies up after it, which is not timed. */
async function timeOf(job, gateway) {
  const waits = [0];
  let isDone = false;
  const probe = async () => {
    for (; gateway && !isDone; await sleep(PROBE_MS)) {
      const askedMs = performance.now();
      await gateway.ask("/healthz");
      waits.push(performance.now() - askedMs);
    }
  };
  const startMs = performance.now();
  const [probing, tidy] = [probe(), await job()];
  const ms = performance.now() - startMs;
  isDone = true;
  await probing;
  if (typeof tidy === "function") await tidy();
  return { ms, stallMs: Math.max(...waits) };
}

async function printTimes(heading, [small, large], gateway, { rounds }) {
  const rows = [];
  for (const name of large.keys()) {
    const turns = [() => timeOf(small.get(name)), () => timeOf(large.get(name), gateway)];
    const [few, many] = await interleave(turns, rounds, (turn) => turn());
    const times = many.map(({ ms }) => ms);
    rows.push({
      [heading]: `\`${name}\``,
      "Small, ms": figure(median(few.map(({ ms }) => ms))),
      "Large, ms": figure(median(times)),
      Range: range(times),
      ...(gateway && { "Longest stall, ms": figure(median(many.map(({ stallMs }) => stallMs))) }),
    });
  }
  printTable(rows);
}

/** Memory is flat if its peak at the end is about what it was a third of the way through. */
async function costOf(site, line, { more = [], stdout } = {}) {
  const peaks = [];
  let sampler;
  const onSpawn = (pid) => {
    sampler = setInterval(() => peaks.push(peakMegabytes(pid) ?? peaks.at(-1)), MEMORY_SAMPLE_MS);
  };
  const startMs = performance.now();
  await site
    .chio([...line.split(" "), ...more], { onSpawn, stdout, onOutput() {} })
    .finally(() => clearInterval(sampler));
  return {
    Command: `\`chio ${line}\``,
    Seconds: figure((performance.now() - startMs) / 1000, 1),
    "Peak MB at a third": figure(peaks[Math.floor(peaks.length / 3)]),
    "Peak MB at the end": figure(peaks.at(-1)),
  };
}

async function inTurn(jobs, pauseMs, signal) {
  for (const [name, job] of [...jobs]) {
    if (signal.aborted) return;
    // The next turn goes on from here, so that every job is among those measured.
    jobs.delete(name);
    jobs.set(name, job);
    await Promise.all([job(), sleep(pauseMs)]);
  }
}

async function printSlowdowns(gateway, { rounds, seconds, warmup }, activities) {
  const work = workload({ bytes: 1000 });
  await saturate(gateway, work, { connections: CONNECTIONS, seconds: warmup });
  const [alone, ...during] = await interleave([undefined, ...Object.values(activities)], rounds, async (activity) => {
    const turn = new AbortController();
    const repeat = async () => {
      while (activity && !turn.signal.aborted) await activity(turn.signal);
    };
    const load = saturate(gateway, work, { connections: CONNECTIONS, seconds }).finally(() => turn.abort());
    return (await Promise.all([load, repeat()]))[0].callsPerSecond;
  });
  const row = (name, rates) => {
    const losses = rates.map((rate, round) => 100 * (1 - rate / alone[round]));
    return {
      During: name,
      "Calls/s": figure(median(rates)),
      "Slower by %": figure(median(losses)),
      Range: range(losses),
    };
  };
  printTable([row("Nothing", alone), ...Object.keys(activities).map((name, at) => row(name, during[at]))]);
}
