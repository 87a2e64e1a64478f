import type { Command } from "commander";
import type { Project } from "../project/project.js";
import { showTimesIn } from "./times.js";

export function projectDirectory(command: Command): string {
  return command.optsWithGlobals().project;
}

/** Runs an operator's command on the ledger itself, so it works whether or not a gateway is running. */
export async function withProject(command: Command, action: (project: Project) => Promise<void>): Promise<void> {
  const { Project } = await import("../project/project.js");
  const project = await Project.open(projectDirectory(command), { role: "command" });
  try {
    if (command.name() !== "apply") warnOfConfig(project);
    showTimesIn(project.timezone);
    await action(project);
  } finally {
    await project.close();
  }
}

export function warnOfConfig({ configState }: Project): void {
  if (configState.status === "unapplied") {
    console.error("chio: chio.yaml has unapplied edits. Put them in force with: chio apply");
  } else if (configState.status === "invalid") {
    console.error(
      `chio: the last applied config is in force, since the file has a mistake:\n${configState.error.message}`,
    );
  }
}
