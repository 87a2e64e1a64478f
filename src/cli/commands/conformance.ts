import type { Command } from "commander";
import { examples, print } from "../output.js";

export function addConformanceCommand(program: Command): void {
  program
    .command("conformance")
    .summary("test a program that counts receipts as spend")
    .description(
      "Runs a program once for each published vector, with the receipt on its standard input and the admitted key " +
        "in CHIO_KEY. It must exit with 0 for authoritative spend, and with 1 for anything else. In its arguments, " +
        "{file}, {key} and {floor} become the receipt's path, the key and the minimum guarantee.",
    )
    .usage("[options] -- <command...>")
    .argument("<command...>", "the program and its arguments")
    .option("--guarantees", "also test a minimum guarantee level, given in CHIO_MIN_GUARANTEE")
    .addHelpText(
      "after",
      examples(
        "chio conformance -- python3 count_spend.py",
        "chio conformance -- chio receipt verify {file} --key {key} --spend",
      ),
    )
    .action(async (command, options) => {
      const { runConformance } = await import("../../evidence/conformance.js");
      let [run, passed] = [0, 0];
      for await (const { name, failure } of runConformance(command, options)) {
        run++;
        if (failure === undefined) passed++;
        else process.exitCode = 1;
        if (failure) await print(`FAIL ${name}: ${failure}`);
      }
      await print(
        `${passed} of ${run} vectors passed: the consumer ${passed === run ? "conforms" : "does not conform"}.`,
      );
    });
}
