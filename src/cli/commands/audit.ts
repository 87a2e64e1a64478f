import type { Command } from "commander";
import { examples } from "../output.js";
import { KEY_HELP } from "./log.js";

export function addAuditCommand(program: Command): void {
  program
    .command("audit")
    .summary("check a whole export offline, with no project")
    .description(
      "Checks every signature, that nothing is missing, doubled or reordered, that no hold or nonce is counted " +
        "twice, and that each budget kept to its limit in each window. Exits with 1 if anything is wrong.",
    )
    .argument("<file>", "what chio receipt export printed; - reads standard input")
    .requiredOption(
      "--checkpoint <note>",
      "a file from chio log checkpoint, or an anchor record; repeat for several",
      (note, notes: string[] = []) => [...notes, note],
    )
    .requiredOption("--key <hex>", KEY_HELP)
    .option(
      "--strict",
      "also fail for an overrun that the kernel could not prevent, and for receipts past the checkpoint",
    )
    .option("--json", "print one object, with every budget in every window")
    .addHelpText(
      "after",
      examples(
        "chio log checkpoint > checkpoint.note",
        "chio receipt export > receipts.jsonl",
        'chio audit receipts.jsonl --checkpoint checkpoint.note --key "$(chio key)"',
      ),
    )
    .action(async (file, options) => (await import("../audit.js")).audit(file, options));
}
