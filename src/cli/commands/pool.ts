import type { Command } from "commander";
import type { AllocationStatus } from "../../ledger/pools/status.js";
import type { Pools } from "../../project/store/pools.js";
import type { LedgerIdentity } from "../../receipts/allocation.js";
import type { Receipt } from "../../receipts/receipt.js";
import { JSON_LINES, withCurrency } from "../arguments.js";
import { type Column, examples, print, printJsonLines, printList, printRecord } from "../output.js";
import { readOne, readRecords } from "../records.js";
import { shownTime } from "../times.js";
import { withProject } from "../with-project.js";

const ID_ARGUMENT = ["<id>", "the allocation's id, or the start of it"] as const;

const COLUMNS: Column<AllocationStatus>[] = [
  { heading: "ALLOCATION", cell: ({ id }) => id },
  { heading: "STATE", cell: ({ state }) => state },
  { heading: "AGENT", cell: ({ agent }) => agent },
  { heading: "USD", cell: ({ amount }) => amount, isAmount: true },
  { heading: "SPENT", cell: ({ spent }) => spent, isAmount: true },
  { heading: "HELD", cell: ({ held }) => held, isAmount: true },
  { heading: "ENDS", cell: ({ expires_at }) => shownTime(expires_at) },
  { heading: "HOLDER", cell: ({ role, ledger_id }) => (role === "pool" ? ledger_id : "this ledger") },
];

export function addPoolCommands(program: Command): void {
  const pool = program
    .command("pool")
    .description("share a budget with ledgers that have no connection to this one")
    .addHelpText(
      "after",
      examples(
        "holder$ chio pool identity > eu.json",
        "  pool$ chio pool allocate team --to eu.json --amount 'USD 20' > slice.json",
        "holder$ chio pool load slice.json",
        "holder$ chio pool close alloc-01a8c3f0 > closing.jsonl",
        "  pool$ chio pool settle closing.jsonl",
      ),
    );
  addHolderCommands(pool);
  addGrantorCommands(pool);
  pool
    .command("list")
    .description("show the allocations that this ledger has made or loaded")
    .option(...JSON_LINES)
    .action(({ json }, command) =>
      withPools(command, async (pools) => {
        await printList(await pools.list(), COLUMNS, json, "There are no allocations.");
      }),
    );
}

function addHolderCommands(pool: Command): void {
  pool
    .command("identity")
    .description("print what a pool needs to know to allocate to this ledger")
    .action((_options, command) => withPools(command, async (pools) => printJsonLines([await pools.identity()])));

  pool
    .command("load")
    .summary("start spending an allocation")
    .description("Loads an allocation, once, for the agent whose pool in chio.yaml is the key that signed it.")
    .argument("<file>", "what chio pool allocate printed, or - for standard input")
    .option("--agent <name>", "which agent, if the pool funds several")
    .action((file, { agent }, command) =>
      withPools(command, async (pools) => printRecord(pools.load(await readOne(file), { agent }))),
    );

  pool
    .command("close")
    .summary("end an allocation, and print what the pool needs to free the rest")
    .description(
      "Ends an allocation for good, and prints its receipts and a signed closing statement. Open and unknown holds " +
        "stay held at the pool. Run it again once they have ended, or if the output was lost.",
    )
    .argument(...ID_ARGUMENT)
    .action((id, _options, command) => withPools(command, (pools) => printSigned(pools.close(id))));
}

function addGrantorCommands(pool: Command): void {
  pool
    .command("allocate")
    .summary("hold a slice of a budget for another ledger, and print the signed allocation")
    .description("Holds a slice of a budget for one other ledger. Only that ledger's closing statement frees it.")
    .argument("<agent>", "the budget to take it from")
    .requiredOption("--to <file>", "what chio pool identity printed at the other ledger")
    .requiredOption("--amount <money>", "the size of the slice", withCurrency)
    .option("--expires-in <duration>", "end it before the budget's window does, like 2h")
    .action((agent, { to, amount, expiresIn }, command) =>
      withPools(command, async (pools) => {
        const terms = { to: (await readOne(to)) as LedgerIdentity, amount, expiresIn };
        await printSigned([await pools.allocate(agent, terms)]);
      }),
    );

  pool
    .command("export")
    .description("print a signed allocation again")
    .argument(...ID_ARGUMENT)
    .action((id, _options, command) => withPools(command, async (pools) => printSigned([await pools.allocation(id)])));

  pool
    .command("settle")
    .summary("check a closing statement, and free what was not spent")
    .description(
      "Checks every receipt handed back against the closing statement, charges the spend and frees the rest.",
    )
    .argument("<file>", "what chio pool close printed, or - for standard input")
    .action((file, _options, command) => withPools(command, (pools) => printRecord(pools.settle(readRecords(file)))));
}

function withPools(command: Command, action: (pools: Pools) => Promise<void>): Promise<void> {
  return withProject(command, (project) => action(project.pools));
}

/** Standard output is the file to pass on, so what the last receipt says goes to standard error. */
async function printSigned(receipts: Iterable<Receipt> | AsyncIterable<Receipt>): Promise<void> {
  let last: Receipt | undefined;
  for await (last of receipts) await print(JSON.stringify(last));
  const { allocation, summary } = last?.metadata?.ledger_event ?? {};
  console.error(allocation ? `${allocation.id}: ${summary}.` : `${summary}.`);
}
