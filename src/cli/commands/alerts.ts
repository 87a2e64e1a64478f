import type { Command } from "commander";
import type { AlertStatus } from "../../project/evidence/alerts.js";
import { type Column, print, printList } from "../output.js";
import { shownTime } from "../times.js";
import { withProject } from "../with-project.js";

const COLUMNS: Column<AlertStatus>[] = [
  { heading: "TYPE", cell: ({ type }) => type },
  { heading: "ATTEMPTS", cell: ({ attempts }) => String(attempts) },
  { heading: "NEXT", cell: ({ next_attempt_at }) => shownTime(next_attempt_at) },
  { heading: "LAST FAILURE", cell: ({ last_failure }) => last_failure ?? "" },
  { heading: "SUMMARY", cell: ({ summary }) => summary },
];

export function addAlertCommands(program: Command): void {
  const alert = program
    .command("alert")
    .alias("alerts")
    .description("try the webhook, and see what it has yet to accept");

  alert
    .command("test")
    .description("send one test alert to the webhook, and exit with 1 if it is not accepted")
    .action((_options, command) =>
      withProject(command, async ({ alerts }) => {
        const { delivered, reason } = await alerts.test();
        await print(delivered ? "The webhook accepted the test alert." : `Not delivered: ${reason}.`);
        if (!delivered) process.exitCode = 1;
      }),
    );

  alert
    .command("secret")
    .description("print the secret with which a receiver verifies alerts")
    .action((_options, command) => withProject(command, async ({ alerts }) => print(await alerts.secret())));

  alert
    .command("list")
    .description("show the alerts that are waiting to be delivered")
    .option("--json", "print one alert a line")
    .action(({ json }, command) =>
      withProject(command, async ({ alerts }) =>
        printList(await alerts.pending(), COLUMNS, json, "No alerts are waiting."),
      ),
    );
}
