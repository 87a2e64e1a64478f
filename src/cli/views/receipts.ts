import { formatAmount } from "../../core/money.js";
import { agents } from "../../ledger/rows.js";
import { activeAgent } from "../../ledger/rules/agents.js";
import { isoTime } from "../../ledger/windows.js";
import type { Project } from "../../project/project.js";
import { readPolicy } from "../../project/stored-policy.js";
import { describeVerdict, resourceOf } from "../../receipts/describe.js";
import { type Outcome, type Receipt, spentBy } from "../../receipts/receipt.js";
import { parseMoment } from "../arguments.js";
import { print, printJsonLines, table } from "../output.js";
import { shownTime } from "../times.js";

const TABLE_PAGE = 50;
const ID_DIGITS = 12;

interface ListOptions {
  agent?: string;
  outcome?: Outcome;
  since?: string;
  before?: string;
  limit?: number;
  json?: boolean;
}

export async function listReceipts(
  { history, ledger }: Project,
  { json, since, ...options }: ListOptions,
): Promise<void> {
  const { agent } = options;
  // A removed agent still has a history, but a misspelt name must not look like one that spent nothing.
  if (agent !== undefined) await ledger.read((view) => view.books.get(agents, agent) ?? activeAgent(view, agent));
  const from = since === undefined ? undefined : await parseMoment(since, (await readPolicy(ledger)).policy.timezone);
  if (json) return printJsonLines(history.iterate({ ...options, since: from }));

  const limit = options.limit ?? TABLE_PAGE;
  const found = await history.receipts({ ...options, since: from, limit: limit + 1 });
  const page = found.slice(0, limit);
  await print(page.length > 0 ? receiptTable(page) : "No receipts match.");
  if (found.length > limit)
    console.error(`There are more. Continue with --before ${page.at(-1)?.id.slice(0, ID_DIGITS)}`);
}

function receiptTable(receipts: Receipt[]): string {
  return table(receipts, [
    { heading: "RECEIPT", cell: ({ id }) => id.slice(0, ID_DIGITS) },
    { heading: "TIME", cell: ({ timestamp }) => shownTime(timestamp) },
    { heading: "AGENT", cell: agentOf },
    { heading: "RESOURCE", cell: resourceOf },
    { heading: "USD", cell: (receipt) => formatAmount(spentBy(receipt)), isAmount: true },
    { heading: "VERDICT", cell: verdictOf },
  ]);
}

/** `allow` alone would read as a success. */
function verdictOf(receipt: Receipt): string {
  const status = providerFailureOf(receipt);
  return describeVerdict(receipt) + (status === undefined ? "" : `, and the provider answered ${status}`);
}

export function providerFailureOf({ metadata }: Receipt): number | undefined {
  const status = metadata?.financial?.cost_breakdown?.provider_status;
  return typeof status === "number" ? status : undefined;
}

export function timeOf({ timestamp }: Receipt): string {
  return isoTime(timestamp * 1000);
}

export function agentOf({ metadata }: Receipt): string {
  return metadata?.attribution?.agent ?? "";
}
