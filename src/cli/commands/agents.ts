import type { Command } from "commander";
import { UsageError } from "../../core/errors.js";
import { examples, print, printRecord } from "../output.js";
import { withProject } from "../with-project.js";

export function addAgentCommands(program: Command): void {
  program
    .command("token")
    .summary("print a new key for an agent, a tool server or the operator")
    .description(
      "Prints a new key, alone on standard output. Only its hash is stored, so it cannot be shown again. " +
        "Earlier keys go on working until chio revoke.",
    )
    .argument("[agent]", "a name under agents in chio.yaml")
    .option("--tool <server>", "a token with which that tool server redeems and reconciles its nonces")
    .option("--control", "the operator's token")
    .addHelpText("after", examples('ANTHROPIC_API_KEY="$(chio token team)"', "chio token --tool search"))
    .action((agent, options, command) => {
      const { tool, control } = oneHolder(agent, options);
      return withProject(command, async (project) =>
        print(await (control ? project.controlToken() : tool ? project.toolToken(tool) : project.token(agent))),
      );
    });

  program
    .command("revoke")
    .summary("end every key of an agent and its descendants")
    .description(
      "Ends every key of an agent and its descendants, from their next call. Spend is kept. " +
        "chio token then gives an agent a fresh start.",
    )
    .argument("[agent]")
    .option("--tool <server>", "end that tool server's tokens instead")
    .option("--control", "end the operator's tokens instead")
    .action((agent, options, command) => {
      const { tool, control } = oneHolder(agent, options);
      return withProject(command, (project) =>
        printRecord(
          control ? project.revokeControlTokens() : tool ? project.revokeToolTokens(tool) : project.revoke(agent),
        ),
      );
    });

  program
    .command("freeze")
    .summary("pause an agent and its descendants, or everyone")
    .description("Refuses every call of an agent and its descendants until chio unfreeze. Their keys are kept.")
    .argument("[agent]", "leave out to freeze all agents")
    .action((agent, _options, command) => withProject(command, (project) => printRecord(project.freeze(agent))));

  program
    .command("unfreeze")
    .summary("undo a freeze")
    .description("Undoes the freeze of an agent or, with no agent, the freeze of all. Each is undone on its own.")
    .argument("[agent]")
    .action((agent, _options, command) => withProject(command, (project) => printRecord(project.unfreeze(agent))));
}

function oneHolder(agent: string | undefined, options: { tool?: string; control?: boolean }): typeof options {
  if ([agent, options.tool, options.control].filter(Boolean).length === 1) return options;
  throw new UsageError("Name one holder: an agent, --tool SERVER or --control.");
}
