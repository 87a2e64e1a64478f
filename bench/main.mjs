// Measures chio beside Portkey and a bare proxy. docs/benchmark.md gives the method.

import { cpus } from "node:os";
import { Argument, InvalidArgumentError, program } from "commander";
import { scenarios } from "./scenarios/index.mjs";
import { requireTools } from "./support/processes.mjs";

program
  .name("npm run bench --")
  .addArgument(new Argument("[scenario...]", "what to run; all by default").choices(Object.keys(scenarios)))
  .option("--rounds <count>", "rounds, of which the median counts", positiveInteger, 5)
  .option("--seconds <count>", "length of each gateway's turn in a round", positiveInteger, 3)
  .option("--warmup <seconds>", "load on each gateway before measuring", positiveInteger, 8)
  .action(run);

await program.parseAsync().catch((error) => {
  console.error(`\nThe benchmark failed: ${error.message}`);
  process.exit(1);
});

async function run(names, settings) {
  requireTools();
  console.log(`Node ${process.version} on ${cpus().length} cores of ${cpus()[0].model}`);
  console.log(`Rounds: ${settings.rounds} of ${settings.seconds} s, after ${settings.warmup} s of warm-up`);
  for (const name of names.length > 0 ? names : Object.keys(scenarios)) {
    console.log(`\n### ${name}: ${scenarios[name].title}\n`);
    await scenarios[name].run(settings);
  }
}

function positiveInteger(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above zero.");
  return Number(text);
}
