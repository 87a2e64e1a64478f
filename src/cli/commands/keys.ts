import type { Command } from "commander";
import type { KeyPeriod } from "../../receipts/rotation.js";
import { type Column, examples, print, printJsonLines, printRecord, table } from "../output.js";
import { shownTime } from "../times.js";
import { withProject } from "../with-project.js";

const COLUMNS: Column<KeyPeriod>[] = [
  { heading: "KEY", cell: ({ key }) => key },
  { heading: "FROM", cell: ({ validFrom }) => shownTime(validFrom, "the start") },
  { heading: "UNTIL", cell: ({ validUntil }) => shownTime(validUntil, "in use") },
];

export function addKeyCommands(program: Command): void {
  const key = program
    .command("key")
    .summary("print, list or rotate the kernel's key")
    .description("Prints the kernel's public key in hex. Whoever has it can check the receipts that it signs offline.")
    .addHelpText("after", examples('chio receipt verify receipts.jsonl --key "$(chio key)"'))
    .action((_options, command) => withProject(command, (project) => print(project.publicKey)));

  key
    .command("list")
    .summary("show every key that has signed, with its period")
    .description("Shows every key that has signed this ledger, oldest first, with the period that it is admitted for.")
    .option("--json", "print one key a line, as chio receipt verify --keys reads them")
    .addHelpText(
      "after",
      examples("chio key list --json > keys.jsonl", "chio receipt verify receipts.jsonl --keys keys.jsonl"),
    )
    .action(({ json }, command) =>
      withProject(command, async (project) => {
        const keys = await project.keys.admitted();
        await (json ? printJsonLines(keys) : print(table(keys, COLUMNS)));
      }),
    );

  key
    .command("prepare")
    .summary("make the next key, to copy to other machines before a rotation")
    .description("Makes a key in .chio/keys/ that signs nothing yet, and prints its public key.")
    .action((_options, command) =>
      withProject(command, async (project) => {
        const { publicKey, path } = project.keys.prepare();
        await print(publicKey);
        console.error(`Copy ${path} into .chio/keys/ on every other machine. Then: chio key rotate --to ${publicKey}`);
      }),
    );

  key
    .command("rotate")
    .summary("sign with a new key from now on")
    .description(
      "Signs with a new key from now on. Old receipts still verify, and gateways on this machine follow at once. " +
        "One on another machine refuses calls until it has the key, so there use chio key prepare first.",
    )
    .option("--to <hex>", "the public key that chio key prepare printed")
    .action((options, command) => withProject(command, (project) => printRecord(project.keys.rotate(options))));
}
