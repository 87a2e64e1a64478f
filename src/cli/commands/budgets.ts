import type { Command } from "commander";
import { isFinishedRun } from "../../core/runs.js";
import type { BudgetStatus, HoldStatus } from "../../ledger/status.js";
import type { Project } from "../../project/project.js";
import { JSON_LINES, withCurrency } from "../arguments.js";
import { type Column, examples, notice, print, printList, printRecord, table } from "../output.js";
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
    .option("--json", "print one JSON object")
    .action((agent, { json }, command) =>
      withProject(command, async (project) => {
        const agents = agent === undefined ? (await project.status()).agents : await lineageStatus(project, agent);
        if (json) return print(JSON.stringify({ agents }));
        const shown = agents.filter((it) => it.name === agent || isWorthShowing(it));
        await print(budgetTable(shown));
        const leftOut = agents.length - shown.length;
        if (leftOut > 0) notice(`Finished runs, which are left out: ${leftOut}. See: chio report spend`);
        await mentionWhatWaits(project);
      }),
    );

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
        const remark = remarkOn(await (await import("../../ledger/status.js")).budgetOf(project.ledger, agent));
        if (remark) notice(`${agent} cannot spend all of it now: ${remark}. See: chio status ${agent}`);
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
    .option(...JSON_LINES)
    .action(({ json }, command) =>
      withProject(command, async (project) => {
        const holds = await project.holds();
        await printList(holds, HOLD_COLUMNS, json, "Nothing is held.");
        if (!json && holds.some(({ state }) => state === "unknown")) {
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

/** An agent's budget, after those above it. */
async function lineageStatus({ ledger }: Project, agent: string): Promise<BudgetStatus[]> {
  const [{ activeAgent }, { budgetOf }] = await Promise.all([
    import("../../ledger/rules/agents.js"),
    import("../../ledger/status.js"),
  ]);
  const { ancestors } = await ledger.read((view) => activeAgent(view, agent));
  return Promise.all([agent, ...ancestors].reverse().map((name) => budgetOf(ledger, name)));
}

/** A month of finished runs would bury the agents. */
function isWorthShowing(budget: BudgetStatus): boolean {
  return !isFinishedRun(budget) || Number(budget.held) > 0;
}

async function mentionWhatWaits({ ledger }: Project): Promise<void> {
  const { countPendingApprovals, countUnknownHolds, recoverOrphans } = await import("../../ledger/status.js");
  await recoverOrphans(ledger);
  const unknown = await countUnknownHolds(ledger);
  if (unknown > 0) notice(`Lost calls that hold money until you settle them: ${unknown}. See: chio hold list`);
  const parked = await countPendingApprovals(ledger);
  if (parked > 0) notice(`Calls that await your approval: ${parked}. See: chio approval list`);
}

function budgetTable(budgets: BudgetStatus[]): string {
  const depths = new Map<string | undefined, number>();
  for (const { name, parent } of budgets) depths.set(name, (depths.get(parent) ?? -1) + 1);
  const amounts = ["limit", "spent", "held", "available"] as const;
  return table(budgets, [
    { heading: "AGENT", cell: ({ name }) => "  ".repeat(depths.get(name) ?? 0) + name },
    ...amounts.map((key) => ({
      heading: key.toUpperCase(),
      cell: (budget: BudgetStatus) => budget[key],
      isAmount: true,
    })),
    { heading: "RESETS", cell: ({ resets_at }) => shownTime(resets_at) },
    { heading: "", cell: remarkOn },
  ]);
}

function remarkOn({ name, state, available, spendable, allocated, currency }: BudgetStatus): string {
  if (state !== "active") return isFinishedRun({ name, state }) ? "finished" : state;
  if (spendable === available) return "";
  return `${spendable === allocated ? "its allocations have" : "an ancestor has"} only ${currency} ${spendable}`;
}
