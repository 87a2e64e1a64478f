import type { Environment } from "../project/config/environment.js";
import type { ListenAddress } from "../project/listen.js";
import { Project } from "../project/project.js";
import type { RunningServer } from "../server/server.js";

export interface Gateway extends RunningServer {
  project: Project;
}

export async function serve(directory: string, listen?: ListenAddress): Promise<void> {
  const gateway = await startGateway(directory, listen);
  const stopped = serveUntilSignalled(gateway);
  console.log(`chio is listening on ${gateway.url}
  OpenAI clients     OPENAI_BASE_URL=${gateway.url}/v1
  Anthropic clients  ANTHROPIC_BASE_URL=${gateway.url}
  An agent's key     chio token AGENT`);
  await stopped;
}

export async function startGateway(directory: string, listen?: ListenAddress, env?: Environment): Promise<Gateway> {
  // The server's modules load while the ledger's thread starts.
  const [project, { startServer }] = await Promise.all([
    Project.open(directory, { role: "gateway", env }),
    import("../server/server.js"),
  ]);
  try {
    if (project.configState.status === "unapplied") {
      console.error("chio: this chio.yaml was superseded, so the store's newer config is kept. To go back: chio apply");
    }
    const { mistakes } = (await project.runtime()).policy;
    if (mistakes.length > 0) throw (await project.file.load()).source.errorFor(mistakes);
    return { project, ...(await startServer(project, listen ?? project.listen)) };
  } catch (error) {
    await project.close();
    throw error;
  }
}

/** A terminal and a parent such as npm can both pass on one Ctrl-C, which must not count as two. */
const REPEATED_SIGNAL_MS = 500;

export async function serveUntilSignalled(gateway: Gateway): Promise<void> {
  let firstSignalMs: number | undefined;
  await new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.on(signal, async () => {
        firstSignalMs ??= performance.now();
        resolve();
        if (performance.now() - firstSignalMs > REPEATED_SIGNAL_MS) await (await gateway.project.runtime()).breakOff();
      });
    }
  });
  console.error("chio: finishing the calls in flight. Signal again to break them off.");
  await gateway.close();
}
