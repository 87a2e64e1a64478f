import { mkdirSync, mkdtempSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../../core/errors.js";
import { formatMoney } from "../../core/money.js";
import { findProviders, PROVIDER_VARIABLES, runConfig } from "../../project/config/starter.js";
import { CONFIG_FILE } from "../../project/paths.js";
import { Project } from "../../project/project.js";
import { type PolicySettings, readPolicy } from "../../project/stored-policy.js";
import { warnOfConfig } from "../with-project.js";

export interface RunProject {
  project: Project;
  policy: PolicySettings;
  /** Whether it was made for this run, for want of a `chio.yaml`. */
  isOwn: boolean;
}

/** Where runs with no `chio.yaml` keep their ledgers. */
export function runsFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "chio", "runs");
}

/** A run never applies an edited config, which an earlier program could have written. */
export async function openRunProject(directory: string | undefined, budget: number | undefined): Promise<RunProject> {
  // A folder of that name is another run's placeholder.
  const isOwn = directory === undefined && !statSync(CONFIG_FILE, { throwIfNoEntry: false })?.isFile();
  const project = await Project.open(isOwn ? createProject(budget) : (directory ?? "."), { role: "operator" });
  try {
    warnOfConfig(project);
    const { mistakes } = (await project.runtime()).policy;
    if (mistakes.length > 0) throw (await project.file.load()).source.errorFor(mistakes);
    return { project, policy: (await readPolicy(project.ledger)).policy, isOwn };
  } catch (error) {
    await project.close();
    throw error;
  }
}

/** Each run has its own, since two runs at once may have different providers. */
function createProject(budget: number | undefined): string {
  if (budget === undefined) {
    throw new UsageError(`There is no ${CONFIG_FILE} here, so the run needs a budget, like --budget "USD 5".`);
  }
  const providers = findProviders(process.env);
  if (providers.length === 0) {
    const names = Object.values(PROVIDER_VARIABLES).map(({ keys }) => keys[0]);
    throw new UsageError(`There is no ${CONFIG_FILE} here and no provider's key. Set one of ${names.join(", ")}.`);
  }
  mkdirSync(runsFolder(), { recursive: true, mode: 0o700 });
  const directory = mkdtempSync(join(runsFolder(), `${new Date().toISOString().slice(0, 10)}-`));
  writeFileSync(join(directory, CONFIG_FILE), runConfig(providers, formatMoney(budget)));
  return directory;
}
