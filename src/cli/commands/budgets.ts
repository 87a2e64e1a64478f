import type { Command } from "commander";
import type { HoldStatus } from "../../ledger/hold-status.js";
import { JSON_LINES, withCurrency } from "../arguments.js";
import { type Column, examples, notice, printRecord } from "../output.js";
import { printFirst, rowLimit } from "../row-limit.js";
import { shownTime } from "../times.js";
import { withProject } from "../with-project.js";

const NOTE_OPTION = ["--note <text>", "a reason, kept on the receipt"] as const;

const HOLD_COLUMNS: Column<HoldStatus>[] = [
  { heading: "HOLD", cell: ({ id }) => id },
  { heading: "STATE", cell: ({ state }) => state },
  { heading: "AGENT", cell: ({ agent }) => agent },
  { heading: "USD", cell: ({ amount }) => amount, isAmount: true },
  { heading: "TAKEN", cell: ({ taken_at }) => shownTime(taken_at) },
  { heading: "RESOURCE", cell: ({ resource }) => resource },
];

export function addBudgetCommands(program: Command): void {
  program
    .command("status")
    .summary("show what each agent has spent, holds and has left")
    .description("Shows every budget in its current window, in USD. A parent's figures include its descendants'.")
    .argument("[agent]", "show only this agent, and the budgets above it")
    .addOption(rowLimit("how many to show, from the top of the tree down"))
    .option("--json", "print one JSON object")
    .action(async (agent, options, command) => {
      const { showStatus } = await import("../views/status.js");
      await withProject(command, (project) => showStatus(project, agent, options));
    });

  program
    .command("topup")
    .alias("top-up")
    .summary("raise an agent's limit until its window ends")
    .description(
      "Raises an agent's limit until its window ends, or for good if it has none. Its parent's still binds. " +
        "To take back a mistake, give its receipt to chio correct.",
    )
    .argument("<agent>")
    .requiredOption("--amount <money>", "how much to add", withCurrency)
    .option(...NOTE_OPTION)
    .addHelpText("after", examples('chio topup fixer --amount "USD 5"'))
    .action((agent, { amount, note }, command) =>
      withProject(command, async (project) => {
        await printRecord(project.topUp(agent, amount, note));
        await (await import("../views/status.js")).warnIfHeldBack(project, agent);
      }),
    );

  program
    .command("correct")
    .summary("change what a finished call cost, or lower a top-up")
    .description(
      "Signs a correction that sets a finished call's cost, in the budgets and windows that it was charged to. " +
        "Given a top-up's receipt, it lowers that top-up.",
    )
    .argument("<receipt>", "the call's or the top-up's receipt id, or the start of it")
    .requiredOption("--amount <money>", "what it should have been in all", withCurrency)
    .option(...NOTE_OPTION)
    .addHelpText("after", examples('chio correct 3fa9c1d2 --amount "USD 0.04" --note "wrong price"'))
    .action((receipt, { amount, note }, command) =>
      withProject(command, (project) => printRecord(project.correct(receipt, amount, note))),
    );

  addHoldCommands(program.command("hold").description("list holds, and settle the unknown ones"));
}

function addHoldCommands(hold: Command): void {
  hold
    .command("list")
    .summary("show open and unknown holds")
    .description(
      "Shows money that is set aside. An open hold belongs to a call in flight. An unknown one belongs to a call " +
        "whose answer was lost, and stays until it is settled.",
    )
    .addOption(rowLimit("how many of the oldest to show"))
    .option(...JSON_LINES)
    .action((options, command) =>
      withProject(command, async ({ ledger }) => {
        const { listHolds } = await import("../../ledger/hold-status.js");
        const holds = await printFirst((it) => listHolds(ledger, it), HOLD_COLUMNS, options, "Nothing is held.");
        if (!options.json && holds.some(({ state }) => state === "unknown")) {
          notice(
            'Look up what an unknown call cost with its provider, and run: chio hold settle HOLD --amount "USD …"',
          );
        }
      }),
    );

  hold
    .command("settle")
    .summary("say what a call with an unknown outcome cost")
    .description("Charges what the provider's own records show for a lost call, and frees the rest of its hold.")
    .argument("<id>", "the id of the hold or of its call's receipt, or the start of either")
    .requiredOption("--amount <money>", "the real cost; USD 0 if the call was not billed", withCurrency)
    .option(...NOTE_OPTION)
    .addHelpText("after", examples('chio hold settle hold-01a8c3f0-9b2e --amount "USD 0.12"'))
    .action((id, { amount, note }, command) =>
      withProject(command, (project) => printRecord(project.settleHold(id, amount, note))),
    );
}
