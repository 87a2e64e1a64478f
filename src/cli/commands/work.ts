import { promises as files } from "node:fs";
import { type Command, Option } from "commander";
import { messageOf, UsageError } from "../../core/errors.js";
import { memberAt } from "../../core/json.js";
import { Refusal } from "../../core/refusal.js";
import { printable } from "../../core/text.js";
import type { Agreement, WorkStatus } from "../../work/documents.js";
import { JSON_LINES, parseCount, withCurrency } from "../arguments.js";
import { type Column, examples, print, printJsonLines, printList } from "../output.js";
import { readOne } from "../records.js";
import { shownTime } from "../times.js";
import { withProject } from "../with-project.js";

const KEY_OPTION = ["--key-file <file>", "your private key, from chio partner keygen"] as const;
const OUTPUT_OPTION = ["--output <file>", "the work itself"] as const;
const AGREEMENT_ARGUMENT = ["<agreement>", "what chio work agree printed"] as const;
const JSON_OPTION = ["--json", "print the agreement's whole record"] as const;
const DEFAULT_LISTED = 50;

const parties = () => import("../../work/parties.js");

const COLUMNS: Column<WorkStatus>[] = [
  { heading: "AGREEMENT", cell: ({ id }) => id },
  { heading: "STATE", cell: ({ state }) => state },
  { heading: "AGENT", cell: ({ agent }) => agent },
  { heading: "USD", cell: ({ amount }) => amount, isAmount: true },
  { heading: "PROVIDER", cell: ({ provider }) => provider },
  { heading: "EVALUATOR", cell: ({ evaluator }) => evaluator },
];

export function addWorkCommands(program: Command): void {
  const work = program
    .command("work")
    .description("buy work that an escrow pays for only if an evaluator accepts it")
    .addHelpText(
      "after",
      examples(
        "chio work draft fixer --provider acme --evaluator tests --amount 'USD 5' --input task.md > terms.json",
        "chio work sign-offer terms.json --key-file acme.key > offer.json                              # provider",
        "chio work agree offer.json > agreement.json",
        "chio work sign-submission agreement.json --output fix.patch --key-file acme.key > signed.json # provider",
        "chio work submit signed.json --output fix.patch --input task.md",
      ),
    );
  addAgreeingCommands(work);
  addDecidingCommands(work);
  addReadingCommands(work);
  addPartyCommands(work);
}

function addAgreeingCommands(work: Command): void {
  work
    .command("deploy")
    .summary("deploy the escrow contract, and print its address")
    .description("Deploys the escrow contract, at the cost of gas. It is unaudited, and has no administrator.")
    .argument("<network>", "a name under payments.networks that has a key")
    .action((network, _options, command) =>
      withProject(command, async ({ work }) => print(await work.deploy(network))),
    );

  work
    .command("draft")
    .description("print terms for a provider to sign")
    .argument("<agent>", "whose budget is to pay")
    .requiredOption("--provider <name>", "a name under work.providers")
    .requiredOption("--evaluator <name>", "a name under work.evaluators")
    .requiredOption("--amount <money>", "the price, like 'USD 5'", withCurrency)
    .requiredOption("--input <file>", "the task; the terms get only its hash")
    .option("--submit-within <duration>", "the provider's time, from now (default: 24h)")
    .option("--decide-within <duration>", "the evaluator's time after that (default: 1h)")
    .action((agent, { input, ...order }, command) =>
      withProject(command, async (project) => {
        const buyer = await project.agent(agent);
        await printJsonLines([await buyer.work.draft({ ...order, input: await bytesOf(input) })]);
      }),
    );

  work
    .command("agree")
    .summary("hold the amount, sign, fund the escrow, and print the agreement")
    .description("Takes up an offer for the agent that its terms name. Running it again holds and funds nothing twice.")
    .argument("<offer>", "what chio work sign-offer printed")
    .action((file, _options, command) =>
      withProject(command, async (project) => {
        const offer = (await import("../../work/shapes.js")).readOffer(await readOne(file));
        const status = await (await project.agent(offer.terms.buyer.agent)).work.agree(offer);
        console.error(headline(status));
        await printJsonLines([status.agreement]);
      }),
    );
}

function addDecidingCommands(work: Command): void {
  work
    .command("submit")
    .summary("hand in a provider's submission")
    .description("Records a submission. An evaluator command runs now: acceptance pays, and rejection exits 1.")
    .argument("<submission>", "what chio work sign-submission printed")
    .requiredOption(...OUTPUT_OPTION)
    .option("--input <file>", "the task, which an evaluator command needs")
    .option(...JSON_OPTION)
    .action((file, options, command) =>
      withProject(command, async ({ work }) => {
        const submission = (await import("../../work/shapes.js")).readSubmission(await readOne(file));
        const status = await work.submit(submission, await contentOf(options));
        await printStatus(status, options.json);
        const judged = status.submissions.find((it) => it.submission.output_hash === submission.output_hash);
        if (judged?.verdict?.decision === "rejected") process.exitCode = 1;
      }),
    );

  work
    .command("decide")
    .description("record a remote evaluator's verdict, and pay if it accepts")
    .argument("<verdict>", "what chio work sign-verdict printed")
    .option(...JSON_OPTION)
    .action((file, { json }, command) =>
      withProject(command, async ({ work }) => printStatus(await work.decide(await documentIn(file)), json)),
    );
}

function addReadingCommands(work: Command): void {
  work
    .command("list")
    .description("show agreements, newest first")
    .option("--agent <name>", "only this agent's, and those of the agents that it delegated to")
    .option("--limit <count>", "how many", parseCount, DEFAULT_LISTED)
    .option("--before <id>", "continue after this agreement")
    .option(...JSON_LINES)
    .action(({ json, ...query }, command) =>
      withProject(command, async ({ work }) => {
        await printList(
          await work.list({ ...query, before: query.before && (await work.get(query.before)).id }),
          COLUMNS,
          json,
          "There are no agreements.",
        );
      }),
    );

  work
    .command("show")
    .description("show one agreement, with its submissions and verdicts")
    .argument("<id>", "the agreement's id, or the start of it")
    .option(...JSON_OPTION)
    .action((id, { json }, command) => withProject(command, async ({ work }) => printStatus(await work.get(id), json)));

  work
    .command("verify")
    .summary("check an agreement's signatures and its escrow, with no project")
    .description("Checks every signature offline. With --rpc, it also fails unless the escrow is funded or has paid.")
    .argument("<file>", "what chio work agree, or chio work show --json, printed")
    .requiredOption("--key <hex...>", "the buyer's kernel key, from chio key")
    .option("--rpc <url>", "a node of the escrow's chain")
    .action(verify);
}

function addPartyCommands(work: Command): void {
  work
    .command("sign-offer")
    .description("as the provider, with no project: agree to terms")
    .argument("<terms>", "what chio work draft printed")
    .requiredOption(...KEY_OPTION)
    .action(async (file, { keyFile }) => {
      const { signOffer } = await parties();
      await printJsonLines([signOffer(await documentIn(file), await keyIn(keyFile))]);
    });

  work
    .command("sign-submission")
    .description("as the provider, with no project: sign your work")
    .argument(...AGREEMENT_ARGUMENT)
    .requiredOption(...OUTPUT_OPTION)
    .requiredOption(...KEY_OPTION)
    .action(async (file, { output, keyFile }) => {
      const { signSubmission } = await parties();
      await printJsonLines([
        signSubmission((await recordIn(file)).agreement, await bytesOf(output), await keyIn(keyFile)),
      ]);
    });

  work
    .command("sign-verdict")
    .description("as a remote evaluator, with no project: accept or reject a submission")
    .argument(...AGREEMENT_ARGUMENT)
    .argument("<submission>", "what chio work sign-submission printed")
    .addOption(new Option("--decision <word>", "your verdict").choices(["accepted", "rejected"]).makeOptionMandatory())
    .requiredOption(...OUTPUT_OPTION)
    .option("--input <file>", "the task that you judged it by, to check it too")
    .requiredOption(...KEY_OPTION)
    .action(async (agreementFile, submissionFile, options) => {
      const { signVerdict } = await parties();
      const { agreement } = await recordIn(agreementFile);
      const judged = { agreement, submission: await documentIn(submissionFile), ...(await contentOf(options)) };
      await printJsonLines([signVerdict(judged, options.decision, await keyIn(options.keyFile))]);
    });
}

async function verify(file: string, { key, rpc }: { key: string[]; rpc?: string }): Promise<void> {
  const { escrowStateOf, verifyWork } = await parties();
  const record = await recordIn(file);
  const { terms, accepted } = verifyWork(record, key);
  await print(`${terms.id}: buyer and provider signed it.`);
  await print(accepted ? `The evaluator accepted the output ${accepted.output_hash}.` : "It shows no acceptance.");
  if (rpc === undefined) return;
  const state = await escrowStateOf(record.agreement, rpc);
  if (state === "unfunded" || state === "refunded") throw new Refusal("work_closed", `The escrow is ${state}.`);
  await print(`The escrow is ${state}, for ${terms.escrow.payee}.`);
}

/** The library checks each document's shape. */
function documentIn(file: string): Promise<never> {
  return readOne(file) as Promise<never>;
}

/** An agreement alone, or within its record. */
async function recordIn(file: string): Promise<{ agreement: Agreement }> {
  const document = await documentIn(file);
  return memberAt(document, "agreement") ? document : { agreement: document };
}

async function contentOf({ input, output }: { input?: string; output: string }) {
  return { input: input === undefined ? undefined : await bytesOf(input), output: await bytesOf(output) };
}

/** The path is left out of the message, since a key may have been typed in its place. */
function keyIn(file: string): Promise<string> {
  return files.readFile(file, "utf8").catch(() => {
    throw new UsageError("Cannot read the key file. Name the file that chio partner keygen wrote.");
  });
}

function bytesOf(file: string): Promise<Buffer> {
  return files.readFile(file).catch((error) => {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}.`);
  });
}

function headline({ id, state, currency, amount, agent, provider, settlement }: WorkStatus): string {
  const rail = `settlement ${settlement.status}: ${settlement.reason ?? settlement.reference}`;
  return printable(`${id} is ${state}, ${currency} ${amount} from ${agent} to ${provider}; ${rail}`);
}

function printStatus(status: WorkStatus, asJson: boolean | undefined): Promise<void> {
  if (asJson) return printJsonLines([status]);
  const { submit_by, decide_by, refund_at } = status.agreement.terms;
  const [submit, decide, refund] = [submit_by, decide_by, refund_at].map((at) => shownTime(at));
  const verdicts = status.submissions.map(
    ({ submission, verdict }) => `output ${submission.output_hash}: ${verdict?.decision ?? "no verdict"}`,
  );
  return print(
    [headline(status), `submit by ${submit}, decide by ${decide}, refund at ${refund}`, ...verdicts].join("\n"),
  );
}
