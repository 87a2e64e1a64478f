import { messageOf, UsageError } from "../../core/errors.js";
import { Refusal } from "../../core/refusal.js";
import type { Environment } from "../../project/config/environment.js";
import { ConfigFile } from "../../project/config/file.js";
import { checkPrices } from "../../project/config/load.js";
import { LivePolicy } from "../../project/live-policy.js";
import { Project } from "../../project/project.js";
import { type Finding, findingsOf } from "./finding.js";
import { looseEnds } from "./loose-ends.js";
import { checkPermissions } from "./permissions.js";
import { checkPriceAge } from "./prices.js";
import { checkRoutes } from "./routes.js";
import { checkAlerts, checkStore } from "./store.js";

const config = findingsOf("config");

/** Every check that can still be made, whatever has failed before it. */
export async function examine(directory: string, env: Environment): Promise<Finding[]> {
  const file = new ConfigFile(directory, env);
  const loaded = await orProblem(file.load());
  const valid = loaded instanceof Error ? undefined : loaded;
  const mistake = loaded instanceof Error ? loaded : await orProblem(checkPrices(loaded, env));
  // Before the project is opened, which may write some of these files afresh.
  const permissions = checkPermissions(file, valid);
  const project = await orProblem(Project.open(directory, { role: "command", env }));

  const findings = [mistake ? config.fail(mistake.message) : config.ok(`${file.path} is valid.`)];
  if (!mistake) findings.push(...(await looseEnds(file)).map((message) => config.warn(message)));
  if (project instanceof Error) {
    if (project.message !== mistake?.message) findings.push(findingsOf("store").fail(project.message));
  } else {
    try {
      findings.push(
        ...(await checkPolicy(project, file)),
        ...(await checkStore(project, valid)),
        ...(await checkAlerts(project)),
      );
    } catch (error) {
      findings.push(findingsOf("store").fail(messageOf(error)));
    } finally {
      await project.close();
    }
  }
  return [...findings, ...permissions, checkPriceAge(), ...checkRoutes(directory, env, valid)];
}

/** `file` has been parsed already, unlike the project's own. */
async function checkPolicy({ ledger, configState }: Project, file: ConfigFile): Promise<Finding[]> {
  const policy = new LivePolicy(ledger, file);
  await policy.refresh();
  policy.guards.close();
  return [
    ...(configState.status === "unapplied" ? [config.warn("It has edits that are not in force.", "chio apply")] : []),
    // The gateway may well be started with other variables than this shell has.
    ...policy.mistakes.map(({ path, message }) =>
      config.warn(`${path.join(".")} ${message}. A gateway will not start from here.`),
    ),
  ];
}

async function orProblem<Result>(attempt: Promise<Result>): Promise<Result | Error> {
  try {
    return await attempt;
  } catch (error) {
    if (error instanceof UsageError || error instanceof Refusal || (error instanceof Error && "code" in error))
      return error;
    throw error;
  }
}
