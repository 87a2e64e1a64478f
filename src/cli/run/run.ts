import { randomBytes } from "node:crypto";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { withDeadline } from "../../core/deadline.js";
import { UsageError } from "../../core/errors.js";
import { DRAIN_MS, MAX_RUN_SECONDS } from "../../core/limits.js";
import { formatMoney } from "../../core/money.js";
import { printable } from "../../core/text.js";
import { newBearerKey } from "../../kernel/bearer-keys.js";
import type { View } from "../../ledger/operation.js";
import { agents } from "../../ledger/rows.js";
import { activeAgent } from "../../ledger/rules/agents.js";
import { type BudgetStatus, budgetOf } from "../../ledger/status.js";
import { parseAllowedHost } from "../../project/config/run-hosts.js";
import { type RunningServer, startServer } from "../../server/server.js";
import { findBubblewrap } from "./bubblewrap.js";
import { confined } from "./confined.js";
import { programEnvironment } from "./environment.js";
import { findProgram, type Launcher, Signals, unconfined } from "./launch.js";
import { openRunProject, type RunProject } from "./run-project.js";
import { resolvePlaces } from "./visible-paths.js";

export interface RunOptions {
  commandLine: string[];
  /** The project's folder, if one was named. */
  directory?: string;
  agent?: string;
  budget?: number;
  allowHost?: string[];
  read?: string[];
  write?: string[];
  env?: string[];
  unconfined?: boolean;
}

/** Runs a program as a fresh child of an agent, behind a gateway of its own. Gives the program's exit status. */
export async function run(options: RunOptions): Promise<number> {
  const [command = ""] = options.commandLine;
  if (!findProgram(command)) throw new UsageError(`There is no program "${printable(command)}" that can be run.`);
  const opened = await openRunProject(options.directory, options.budget);
  const signals = new Signals();
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "chio-run-")));
  try {
    return await runAsChild(opened, options, chooseLauncher(opened, options, scratch), signals);
  } finally {
    await opened.project.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function runAsChild(
  opened: RunProject,
  options: RunOptions,
  launcher: Launcher,
  signals: Signals,
): Promise<number> {
  const { project } = opened;
  // The program is given a stand-in that only this process knows, so its key ends even if this process is killed.
  const { key: standIn } = newBearerKey();
  const environmentFor = programEnvironment(opened, options, standIn);
  const parent = options.agent ?? (await project.ledger.read(onlyRoot));
  const { limit } = await project.ledger.read((view) => activeAgent(view, parent));
  const budget = formatMoney(options.budget ?? limit);
  const name = `run-${randomBytes(4).toString("hex")}`;
  const child = await project.delegate(parent, { name, budget, expiresIn: MAX_RUN_SECONDS });
  let server: RunningServer | undefined;
  try {
    server = await startServer(project, launcher.address, {
      onlyKey: child.key,
      standIn,
      confinement: launcher.confinement,
    });
    return await launcher.launch(server.url, environmentFor, signals);
  } finally {
    await project.revoke(child.name);
    await finishCalls(opened, signals);
    console.error(summaryOf(await budgetOf(project.ledger, child.name), opened));
    await server?.close();
  }
}

function chooseLauncher(opened: RunProject, options: RunOptions, scratch: string): Launcher {
  const { run: settings } = opened.policy;
  const places = (key: "read" | "write") => [
    ...resolvePlaces(settings?.[key], opened.project.directory),
    ...resolvePlaces(options[key], "."),
  ];
  const hosts = [...(settings?.hosts ?? []), ...(options.allowHost ?? []).map(parseAllowedHost)];
  const access = { read: places("read"), write: [...resolvePlaces(["."], "."), ...places("write")] };
  const found = options.unconfined ? { problem: "--unconfined was given" } : findBubblewrap(access.write);
  if ("path" in found)
    return confined({ bubblewrap: found.path, commandLine: options.commandLine, opened, access, hosts, scratch });
  if (settings?.require_confinement) throw new UsageError(`chio.yaml requires confinement, but ${found.problem}.`);
  console.error(`chio: running unconfined, since ${found.problem}. The program can reach whatever you can.`);
  return unconfined(options.commandLine);
}

function onlyRoot({ books }: View): string {
  const roots = books.select(agents, "depth = 0 ORDER BY id").flatMap(({ id, isRetired }) => (isRetired ? [] : [id]));
  if (roots.length === 1) return String(roots[0]);
  throw new UsageError(`Name the agent to run as, like: chio run ${printable(String(roots[0]))} -- COMMAND`);
}

/** A reply that the program left behind is read to its end, so that it is charged its real cost. */
async function finishCalls({ project }: RunProject, signals: Signals): Promise<void> {
  const runtime = await project.runtime();
  const notice = setTimeout(() => {
    console.error("chio: finishing the calls in flight. Signal again to break them off.");
    signals.listener = () => void runtime.breakOff();
  }, 1000);
  await withDeadline(runtime.kernel.drain(), DRAIN_MS, () => runtime.breakOff());
  await runtime.kernel.drain();
  clearTimeout(notice);
}

function summaryOf({ name, currency, spent, limit, held }: BudgetStatus, { project, isOwn }: RunProject): string {
  const kept = Number(held) > 0 ? `, and ${currency} ${held} is held for calls whose outcome is unknown` : "";
  const receipts = isOwn ? `\nchio: its receipts are in the project ${project.directory}` : "";
  return `chio: ${name} spent ${currency} ${spent} of ${limit}${kept}.${receipts}`;
}
