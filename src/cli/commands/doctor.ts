import type { Command } from "commander";
import { printable } from "../../core/text.js";
import { print, printJsonLines } from "../output.js";
import { projectDirectory } from "../with-project.js";

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .summary("check the config, the store, the keys, the prices and the routes around the kernel")
    .description(
      "Checks the config, the store, the permissions of secrets, the age of the prices, and which routes around the " +
        "kernel are open on this machine. It contacts no provider and prints no secret. Exits with 1 if a check fails.",
    )
    .option("--strict", "exit with 1 on a warning too")
    .option("--json", "print one finding a line")
    .action(async ({ json, strict }, command) => {
      const findings = await (await import("../doctor/doctor.js")).examine(projectDirectory(command), process.env);
      if (json) await printJsonLines(findings);
      else {
        for (const { status, check, message, fix } of findings) {
          const [first, ...more] = [...message.split("\n"), ...(fix ? [`fix: ${fix}`] : [])].map(printable);
          await print([`${status.padEnd(5)} ${check.padEnd(7)} ${first}`, ...more].join(`\n${" ".repeat(14)}`));
        }
      }
      if (findings.some(({ status }) => status === "fail" || (strict && status === "warn"))) process.exitCode = 1;
    });
}
