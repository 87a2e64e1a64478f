import type { Json, JsonObject } from "../../core/json.js";
import { CURRENCY, formatMoney } from "../../core/money.js";
import { holds } from "../../ledger/rows.js";
import type { Project } from "../../project/project.js";
import type { Receipt } from "../../receipts/receipt.js";
import { notice } from "../output.js";
import { agentOf, providerFailureOf } from "./receipts.js";

/** What an operator would ask next about a call that did not simply succeed. */
export async function adviseOn(project: Project, receipt: Receipt): Promise<void> {
  const { decision, metadata } = receipt;
  const holdId = metadata?.budget_authority?.hold_id;
  const isHeld =
    decision?.verdict === "incomplete" &&
    holdId &&
    (await project.ledger.read(({ books }) => books.get(holds, holdId)));
  const lines = [
    ...(decision?.verdict === "deny" ? adviceOnRefusal(decision, receipt) : []),
    ...(isHeld ? [`Look up what it cost, and run: chio hold settle ${holdId} --amount "${CURRENCY} …"`] : []),
    ...adviceOnFailure(providerFailureOf(receipt)),
  ];
  if (lines.length > 0) for (const line of ["", ...lines]) notice(line);
}

function adviceOnRefusal({ guard: code, reason }: { guard: string; reason: string }, receipt: Receipt): string[] {
  const agent = agentOf(receipt);
  const worstCase = describeWorstCase(receipt.metadata?.hold_basis);
  const edit = (change: string) => `${change} in chio.yaml, and run: chio apply`;
  // These two codes also serve for refusals that no edit of the agent would cure.
  const [, outsider, resource] = (code === "scope" && /^(\S+) may not use (.+)/.exec(reason)) || [];
  if (resource) return [edit(`To let it through, add ${resource} to the allow of ${outsider}`)];
  if (code === "per_call" && reason.startsWith("the cap"))
    return [...worstCase, edit(`To let it through, raise the per_call of ${agent}`)];
  if (code !== "budget") return [];
  return [
    ...worstCase,
    `To see which budget is short, run: chio status ${agent}`,
    `To raise it for this window, run: chio topup AGENT --amount "${formatMoney(receipt.metadata?.financial?.attempted_cost ?? 0)}"`,
    edit("To raise it for good, change its budget"),
  ];
}

/** A refusal with money left surprises people, until they see what the call could have cost. */
function describeWorstCase(basis: JsonObject = {}): string[] {
  const parts = ["input", "output"].flatMap((kind) => describeTokens(kind, basis[kind]));
  if (parts.length === 0) return [];
  return [`A call needs room for its worst case, which allowed for ${parts.join(" and ")}.`];
}

function describeTokens(kind: string, line: Json | undefined): string[] {
  const [tokens, price] = Array.isArray(line) ? line : [];
  return tokens ? [`${tokens} ${kind} tokens at ${CURRENCY} ${price} a million`] : [];
}

function adviceOnFailure(status: number | undefined): string[] {
  if (status === undefined) return [];
  const cause = status === 401 ? " It refused the key under providers in chio.yaml, and not the agent's." : "";
  return [`The provider answered with the error ${status}.${cause}`];
}
