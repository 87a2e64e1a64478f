import { Argument, type Command } from "commander";
import type { AnchorStatus } from "../../evidence/anchors/schedule.js";
import { parseCount } from "../arguments.js";
import { type Column, examples, print, printJsonLines, printList } from "../output.js";
import { shownTime } from "../times.js";
import { withProject } from "../with-project.js";

const COLUMNS: Column<AnchorStatus>[] = [
  { heading: "TO", cell: ({ kind }) => kind },
  { heading: "RECEIPTS", cell: ({ size }) => String(size) },
  { heading: "ANCHORED", cell: ({ anchored_at }) => shownTime(anchored_at) },
  { heading: "DETAIL", cell: ({ failure, transaction }) => (failure ? `failed: ${failure}` : (transaction ?? "")) },
];

export const KEY_HELP = "any one key that has signed the ledger, as chio key prints it";

export function addLogCommands(program: Command): void {
  const log = program.command("log").description("checkpoint, prove and anchor the receipt log");
  addProofCommands(log);
  addAnchorCommands(log);
  addOfflineCommands(log);
}

function addProofCommands(log: Command): void {
  log
    .command("checkpoint")
    .summary("print a signed checkpoint over every receipt so far")
    .description("Prints a signed note with the log's origin, its size and its Merkle root.")
    .addHelpText("after", examples("chio log checkpoint > checkpoint.note"))
    .action((_options, command) => withProject(command, async ({ log }) => print((await log.checkpoint()).trimEnd())));

  log
    .command("prove")
    .summary("print proof that a receipt is in the log")
    .description("Prints a proof bundle: the receipt, its inclusion path and a checkpoint. chio log verify checks one.")
    .argument("<id>", "an unambiguous prefix of either of its ids, or its call's chio-request-id")
    .option("--anchored", "prove it under the first checkpoint on a chain that covers it, and cite the transaction")
    .option("--json", "changes nothing, since a bundle is always JSON")
    .addHelpText("after", examples("chio log prove rcpt-01a8 > bundle.json"))
    .action((id, options, command) =>
      withProject(command, async ({ log }) => printJsonLines([await log.prove(id, options)])),
    );

  log
    .command("consistency")
    .summary("print proof that the log has only grown")
    .description("Prints a new checkpoint, with proof that it begins with an earlier one. chio log check reads it.")
    .argument("<size>", "the earlier checkpoint's size, which is its second line", parseCount)
    .action((size, _options, command) =>
      withProject(command, async ({ log }) => printJsonLines([await log.consistency(size)])),
    );

  log
    .command("key")
    .summary("print the key in the form that transparency-log tools take")
    .description("Prints the current key as a signed-note verifier key: origin+id+key.")
    .action((_options, command) => withProject(command, async ({ log }) => print(await log.verifierKey())));
}

function addAnchorCommands(log: Command): void {
  log
    .command("anchor")
    .summary("anchor a checkpoint now")
    .description(
      "Gives a checkpoint to each destination under anchors now. A gateway does so on the config's schedule.",
    )
    .option("--json", "print one destination a line")
    .action(({ json }, command) =>
      withProject(command, async ({ log }) => {
        const anchors = await log.anchor();
        if (anchors.some(({ failure }) => failure)) process.exitCode = 1;
        await printAnchors(anchors, json);
      }),
    );

  log
    .command("anchors")
    .summary("show what each destination has been given")
    .description("Shows each destination's last anchor, and why the last attempt failed if it did.")
    .option("--json", "print one destination a line")
    .action(({ json }, command) => withProject(command, async ({ log }) => printAnchors(await log.anchors(), json)));

  log
    .command("attest")
    .summary("display a checkpoint in EAS or Verax")
    .description("Attests a checkpoint, and prints what is read back. This is a display, and proves no receipt.")
    .addArgument(new Argument("<service>", "where to display it").choices(["eas", "verax"]))
    .requiredOption("--contract <address>", "the EAS contract, or a Verax portal with no modules")
    .option("--network <name>", "one of payments.networks; the default is anchors.network")
    .action((service, options, command) =>
      withProject(command, async ({ log }) => printJsonLines([await log.attest(service, options)])),
    );
}

function addOfflineCommands(log: Command): void {
  log
    .command("verify")
    .summary("check a proof bundle, with no project")
    .description("Checks a proof bundle's receipt, path and checkpoint offline, and with --rpc its anchor too.")
    .argument("<file>", "what chio log prove printed; - reads standard input")
    .requiredOption("--key <hex>", KEY_HELP)
    .option("--rpc <url>", "a node of the anchor's chain that you trust")
    .addHelpText("after", examples('chio log verify bundle.json --key "$(chio key)"'))
    .action(async (file, options) => (await import("../evidence/log-checks.js")).verifyBundle(file, options));

  log
    .command("check")
    .summary("check that kept anchors are of one log that has only grown, with no project")
    .description("Checks anchor records against each other. Exits with 1 if the log has forked or a proof is lacking.")
    .argument("<paths...>", "folders of .json records, or files of one or many")
    .requiredOption("--key <hex>", KEY_HELP)
    .addHelpText("after", examples("chio log check anchors/ --key KEY > latest.note"))
    .action(async (paths, options) => (await import("../evidence/log-checks.js")).checkAnchors(paths, options));
}

function printAnchors(anchors: AnchorStatus[], isJson: boolean): Promise<void> {
  return printList(anchors, COLUMNS, isJson, "There are no anchors in chio.yaml.");
}
