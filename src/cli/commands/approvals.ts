import type { Command } from "commander";
import type { ApprovalStatus } from "../../ledger/approval-status.js";
import { JSON_LINES } from "../arguments.js";
import { type Column, examples, notice, print, printRecord } from "../output.js";
import { printFirst, rowLimit } from "../row-limit.js";
import { shownTime } from "../times.js";
import { withProject } from "../with-project.js";

const COLUMNS: Column<ApprovalStatus>[] = [
  { heading: "APPROVAL", cell: ({ id }) => id },
  { heading: "AGENT", cell: ({ agent }) => agent },
  { heading: "USD", cell: ({ amount }) => amount, isAmount: true },
  { heading: "PARKED", cell: ({ parked_at }) => shownTime(parked_at) },
  { heading: "RESOURCE", cell: ({ resource }) => resource },
  { heading: "PURPOSE", cell: ({ purpose }) => purpose },
  { heading: "DETAILS", cell: detailsOf },
];

export function addApprovalCommands(program: Command): void {
  const approval = program.command("approval").description("decide on calls that need an operator's approval");

  approval
    .command("list")
    .summary("show the calls that await a decision")
    .description("Shows the calls parked at or above their agent's approve_above, oldest first. They hold no money.")
    .addOption(rowLimit("how many of the oldest to show"))
    .option(...JSON_LINES)
    .action((options, command) =>
      withProject(command, async ({ ledger }) => {
        const { pendingApprovals } = await import("../../ledger/approval-status.js");
        const pending = await printFirst(
          (it) => pendingApprovals(ledger, it),
          COLUMNS,
          options,
          "Nothing awaits approval.",
        );
        if (!options.json && pending.length > 0) notice("Decide with: chio approval approve APPROVAL, or deny");
      }),
    );

  const decisions = [
    ["approve", "let one parked call through", "Lets exactly that request through, once, within the next hour."],
    ["deny", "refuse a parked call", "Refuses that request for the next hour. It also withdraws an unused approval."],
  ] as const;
  for (const [decision, summary, description] of decisions) {
    approval
      .command(decision)
      .summary(summary)
      .description(description)
      .argument("<id>", "the approval's id, or the start of it")
      .option("--json", "print the signed approval token")
      .addHelpText("after", examples(`chio approval ${decision} apr-01a8c3f0-9b2e`))
      .action((id, { json }, command) =>
        withProject(command, async (project) => {
          const recorded = project[decision](id);
          await (json
            ? print(JSON.stringify((await recorded).metadata?.ledger_event?.approval))
            : printRecord(recorded));
        }),
      );
  }
}

const DETAILS_TO_SHOW = 200;

function detailsOf({ parameters }: ApprovalStatus): string {
  const text = JSON.stringify(parameters);
  if (text === "{}") return "none are kept without record_arguments";
  return text.length > DETAILS_TO_SHOW ? `${text.slice(0, DETAILS_TO_SHOW)}… (--json has all)` : text;
}
