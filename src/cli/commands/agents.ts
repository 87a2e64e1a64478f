import type { Command } from "commander";
import { examples, print, printRecord } from "../output.js";
import { withProject } from "../with-project.js";

export function addAgentCommands(program: Command): void {
  program
    .command("token")
    .summary("print a new key for an agent")
    .description(
      "Prints a new key for an agent, alone on standard output. Only its hash is stored, so it cannot be shown again. " +
        "The agent's earlier keys go on working until chio revoke.",
    )
    .argument("<agent>", "a name under agents in chio.yaml")
    .addHelpText("after", examples('ANTHROPIC_API_KEY="$(chio token team)"'))
    .action((agent, _options, command) => withProject(command, async (project) => print(await project.token(agent))));

  program
    .command("key")
    .summary("print the kernel's public key")
    .description("Prints the kernel's public key in hex. Whoever has it can check this project's receipts offline.")
    .addHelpText("after", examples('chio receipt verify receipts.jsonl --key "$(chio key)"'))
    .action((_options, command) => withProject(command, (project) => print(project.publicKey)));

  program
    .command("revoke")
    .summary("end every key of an agent and its descendants")
    .description(
      "Ends every key of an agent and its descendants, from their next call. Spend is kept. " +
        "chio token then gives an agent a fresh start.",
    )
    .argument("<agent>")
    .action((agent, _options, command) => withProject(command, (project) => printRecord(project.revoke(agent))));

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
