/** The costly part of an audit, which needs one receipt alone and so can run on any thread. */

import { canonicalJson } from "../../core/canonical-json.js";
import { messageOf } from "../../core/errors.js";
import { sha256Hex } from "../../core/hash.js";
import { memberAt } from "../../core/json.js";
import { parseStrictJson } from "../../core/json-document.js";
import { resourceOf } from "../../receipts/describe.js";
import { checkCoherence, verifyReceipt } from "../../receipts/integrity.js";
import { leafHash } from "../../receipts/merkle.js";
import type { BudgetWindow, Financial, LedgerEvent } from "../../receipts/metadata.js";
import { type Outcome, outcomeOf, type Receipt, shortIdOf } from "../../receipts/receipt.js";
import { checkAuthoritativeSpend, type SpendFailure } from "../../receipts/spend-check.js";

export interface HoldFacts {
  id: string;
  nonceId: string;
  /** Unix seconds. */
  takenAt: number;
  heldAfter: number;
  exposure: number;
  budgets: BudgetWindow[];
  isClosed: boolean;
}

/** What a genuine receipt says. */
export interface Facts {
  id: string;
  shortId: string;
  key: string;
  timestamp: number;
  outcome: Outcome;
  resource: string;
  agent?: string;
  /** Set only if the receipt passes the authoritative-spend check. */
  charged?: number;
  /** Why a charge that it states does not count. */
  uncounted?: SpendFailure;
  settlement?: Financial["settlement_status"];
  hold?: HoldFacts;
  /** Only the kernel's own record of a change, never an advisory one. */
  event?: LedgerEvent;
}

export type Examined = {
  /** In base64, which crosses threads more cheaply than bytes. */
  leaf: string;
  /** The place in the log that it claims. */
  position?: number;
} & ({ facts: Facts; fault?: undefined } | { facts?: undefined; fault: string });

/** Checks a receipt under the key that it names. Whether that key is the ledger's is for the caller to judge. */
export function examine(text: string): Examined {
  let [receipt, canonical]: [unknown, string] = [undefined, text];
  try {
    receipt = parseStrictJson(text);
    if (!isAsExported(text, receipt)) canonical = canonicalJson(receipt);
  } catch (error) {
    return { leaf: leafHash(text).toString("base64"), fault: `it is no receipt. ${messageOf(error)}` };
  }
  const claimed = memberAt(receipt, "metadata", "log_position");
  const place = { leaf: leafHash(canonical).toString("base64"), position: isCount(claimed) ? claimed : undefined };
  const key = memberAt(receipt, "kernel_key");
  const keys = typeof key === "string" ? key : [];
  const terminal = memberAt(receipt, "metadata", "budget_authority", "terminal");
  const statesCharge =
    memberAt(receipt, "metadata", "financial", "cost_charged") || memberAt(terminal, "realized_spend_units");
  const spend = terminal || statesCharge ? checkAuthoritativeSpend(receipt, keys) : undefined;
  const verified = spend?.ok ? checkCoherence(spend.receipt) : verifyReceipt(receipt, keys);
  if (!verified.ok) return { ...place, fault: verified.reason };

  const malformed = { ...place, fault: "it is signed, but its names, amounts or budgets are malformed" };
  if (!areNames([verified.receipt.tool_server, verified.receipt.tool_name])) return malformed;
  const facts = factsOf(verified.receipt);
  if (spend?.ok) facts.charged = spend.receipt.metadata?.financial?.cost_charged;
  else if (statesCharge) facts.uncounted = spend?.reason;
  return isWellFormed(facts) ? { ...place, facts } : malformed;
}

/** Spares canonicalising twice: with its id and signature taken from their places, an exported line hashes to the id. */
function isAsExported(text: string, receipt: unknown): boolean {
  const [id, signature] = [memberAt(receipt, "id"), memberAt(receipt, "signature")];
  if (typeof id !== "string" || typeof signature !== "string") return false;
  const body = text
    .replace(`"id":"${id}","kernel_key"`, '"kernel_key"')
    .replace(`"signature":"${signature}","timestamp"`, '"timestamp"');
  return sha256Hex(body) === id;
}

function factsOf(receipt: Receipt): Facts {
  const { attribution, financial, budget_authority, execution_nonce, ledger_event, budgets, held_after } =
    receipt.metadata ?? {};
  const isDecision = receipt.boundary_class === "prevent";
  const hold = budget_authority && {
    id: budget_authority.hold_id,
    nonceId: budget_authority.execution_nonce_id,
    takenAt: execution_nonce?.issued_at,
    heldAfter: held_after,
    exposure: budget_authority.authorize?.exposure_units,
    budgets,
    isClosed: budget_authority.terminal !== undefined,
  };
  return {
    id: receipt.id,
    shortId: shortIdOf(receipt),
    key: receipt.kernel_key,
    timestamp: receipt.timestamp,
    outcome: outcomeOf(receipt),
    resource: resourceOf(receipt),
    agent: attribution?.agent,
    settlement: financial?.settlement_status,
    hold: isDecision ? (hold as HoldFacts | undefined) : undefined,
    event:
      receipt.boundary_class === "detect_only" && receipt.tool_origin === "chio_internal" ? ledger_event : undefined,
  };
}

/** A signature says nothing of shape, and a sum that had become NaN would be within every limit. */
function isWellFormed({ shortId, agent, timestamp, hold, event, charged = 0 }: Facts): boolean {
  if (!isCount(timestamp) || !areNames([shortId, agent, hold?.id, hold?.nonceId, event?.hold_id])) return false;
  if (hold && !(areWindows(hold.budgets) && [hold.takenAt, hold.heldAfter, hold.exposure, charged].every(isCount)))
    return false;
  if (!event) return true;
  const { spent_units = 0, held_units = 0, released_units = 0, granted_units = 0, terms = [] } = event;
  const amounts = [held_units, released_units];
  const isPlaced = areWindows(event.budgets) && isCount(event.counted_at);
  return (
    [spent_units, granted_units].every(Number.isSafeInteger) &&
    amounts.every(isCount) &&
    (isPlaced || ![spent_units, granted_units, ...amounts].some(Boolean)) &&
    Array.isArray(terms) &&
    terms.every(
      (it) => typeof it?.name === "string" && isCount(it.limit_units) && areNames([it.parent, it.per, it.timezone]),
    )
  );
}

/** Findings quote these, where they are given. */
function areNames(values: unknown[]): boolean {
  return values.every((value) => value === undefined || typeof value === "string");
}

function areWindows(budgets: unknown): boolean {
  return Array.isArray(budgets) && budgets.every((it) => typeof it?.name === "string" && typeof it.window === "string");
}

function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}
