import { setFlagsFromString } from "node:v8";
import { uptimeMs } from "../core/clock.js";
import { ConfigFile } from "../project/config/file.js";
import { DEFAULT_LISTEN, type ListenAddress } from "../project/config/listen.js";
import { recallSummary, summarize } from "../project/config/summary.js";
import { lowestLevel } from "../project/log.js";
import { Project, type ProjectOptions } from "../project/project.js";
import { mayHoldLedger } from "../project/store/location.js";
import { Listener } from "../server/listener.js";
import type { RunningServer, ServerOptions } from "../server/server.js";

export interface Gateway extends RunningServer {
  project: Project;
}

export async function serve(directory: string, listen?: ListenAddress): Promise<void> {
  const gateway = await startGateway(directory, listen);
  // Last of all, since under other flags V8 refuses the bytecode that Node and launch.ts keep.
  setImmediate(tuneHeap);
  const stopped = serveUntilSignalled(gateway);
  console.log(`chio is listening on ${gateway.url}
  OpenAI clients     OPENAI_BASE_URL=${gateway.url}/v1
  Anthropic clients  ANTHROPIC_BASE_URL=${gateway.url}
  An agent's key     chio token AGENT
  The console        ${consoleAddress(gateway)}`);
  await stopped;
}

/**
 * V8 sees a call's objects outlast a commit, takes them for long-lived, and then lets the heap grow
 * fourfold between collections. The process is ours alone here, so it can be told otherwise.
 */
function tuneHeap(): void {
  setFlagsFromString("--no-allocation-site-pretenuring");
  setFlagsFromString("--heap-growing-percent=100");
}

/** A link signs in whoever reads it, so it goes only to a terminal, and never to a log. */
export function consoleAddress(gateway: RunningServer, chio = "chio"): string {
  return process.stdout.isTTY ? gateway.signInLink() : `${gateway.url}/  (sign in with: ${chio} token --control)`;
}

/** What can stop a start is found before a ledger is made or a config applied, so one that fails changes nothing. */
export async function startGateway(
  directory: string,
  listen?: ListenAddress,
  { env = process.env, isSimulated }: ProjectOptions & ServerOptions = {},
): Promise<Gateway> {
  lowestLevel(env);
  const file = new ConfigFile(directory, env);
  const summary = await summarize(file, recallSummary(directory));
  if (!mayHoldLedger(directory, summary.store))
    await (await import("../project/config/check-start.js")).checkStart(file);
  const listener = await Listener.open(listen ?? summary.listen ?? DEFAULT_LISTEN);
  let project: Project | undefined;
  try {
    project = await Project.open(directory, { role: "gateway", file });
    if (project.configState.status === "unapplied") {
      console.error("chio: this chio.yaml was superseded, so the store's newer config is kept. To go back: chio apply");
    }
    const { mistakes } = (await project.runtime()).policy;
    if (mistakes.length > 0) throw (await file.load()).source.errorFor(mistakes);
    // Loaded only now, while the ledger's thread starts.
    const { startServer } = await import("../server/server.js");
    return { project, ...(await startServer(project, listener, { isSimulated })) };
  } catch (error) {
    listener.abandon();
    await project?.close();
    throw error;
  }
}

/** A terminal and a parent such as npm can both pass on one Ctrl-C, which must not count as two. */
const REPEATED_SIGNAL_MS = 500;

export async function serveUntilSignalled(gateway: Gateway, onSignal = () => {}): Promise<void> {
  let firstSignalMs: number | undefined;
  await new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.on(signal, async () => {
        firstSignalMs ??= uptimeMs();
        resolve();
        if (uptimeMs() - firstSignalMs > REPEATED_SIGNAL_MS) await (await gateway.project.runtime()).breakOff();
      });
    }
  });
  onSignal();
  console.error("chio: finishing the calls in flight. Signal again to break them off.");
  await gateway.close();
}
