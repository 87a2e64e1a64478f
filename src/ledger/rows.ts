import type { JsonObject } from "../core/json.js";
import type { Rate } from "../core/rate.js";
import type { ApprovalToken, Intent } from "../grants/approval.js";
import type { Capability } from "../grants/capability.js";
import type { BudgetAuthority, BudgetWindow, PaymentState, ReceiptMetadata } from "../receipts/metadata.js";
import type { ReceiptSubject } from "../receipts/receipt.js";
import { defineTable } from "./store.js";
import type { Period, Window } from "./windows.js";

/** The one row that describes the ledger as a whole. */
export interface Head {
  id: typeof HEAD_ID;
  ledgerId: string;
  kernelKey: string;
  policyHash: string;
  /** Rises with every apply, so a process can tell that what it planned with is out of date. */
  policyRevision: number;
  receiptCount: number;
  isFrozen: boolean;
}

export const HEAD_ID = "head";
export const heads = defineTable<Head>("head", {}, { isHot: true });

/** Every policy ever applied, by hash, and its agents under `HASH agents`. The ledger does not read the document. */
export const policies = defineTable<{ id: string; document: object }>("policies");

/** How an agent's calls are handled. A delegated agent has its sponsor's. */
export interface AgentSettings {
  timezone: string;
  waitMs: number;
  approvalWaitMs: number;
  allowUnbounded: boolean;
  lowerCap: boolean;
  mustPrepay: boolean;
  delegation: { depth: number; children: number };
}

/** An agent and its budget, by name. The row outlives the agent's place in the config, and so does its spend. */
export interface Agent extends AgentSettings {
  id: string;
  /** Its parent first and the root last. */
  ancestors: string[];
  /** For a delegated agent, its nearest ancestor in the config. */
  sponsor?: string;
  limit: number;
  per?: Period;
  /** In each window, as with money. */
  maxCalls?: number;
  rate?: Rate;
  /** The key of the pool whose allocations are all that this agent and its descendants can spend. */
  pool?: string;
  /** For a tiered partner, what its tier gave it when its grant was made. `limit` is never above it. */
  ceiling?: number;
  capability: Capability;
  /** Set for a partner and its sub-agents, who keep their own private keys and have no bearer key. */
  publicKey?: string;
  isRetired: boolean;
  isRevoked: boolean;
  isFrozen: boolean;
  /** Keys work only while they carry this number, which a revocation raises. */
  keyEpoch: number;
}

export const agents = defineTable<Agent>("agents", {
  sponsor: (agent) => agent.sponsor ?? null,
  // Negative once revoked, so that listings can still pass over a long-expired agent unread.
  live_until: (agent) => (agent.isRevoked ? -1 : 1) * agent.capability.expires_at,
  depth: (agent) => agent.ancestors.length,
  ancestors: (agent) => JSON.stringify(agent.ancestors),
});

/** A bearer key, by its SHA-256. */
export interface Key {
  id: string;
  role: "agent" | "tool" | "control";
  /** The agent's or the tool server's name. */
  holder: string;
  epoch: number;
}

export const keys = defineTable<Key>("keys");

export interface Totals {
  spent: number;
  /** Held for calls that a live process is driving, which will close soon. */
  open: number;
  /** Held with no end in sight, such as for an unknown outcome. */
  kept: number;
  /** Added to the limit by top-ups. */
  granted: number;
  calls: number;
}

/** A budget's totals for one quarter of an hour. Any window in any time zone is a run of these. */
export interface Slot extends Totals {
  id: string;
  budget: string;
  startMs: number;
}

export const slots = defineTable<Slot>(
  "slots",
  {
    budget: (slot) => slot.budget,
    start_ms: (slot) => slot.startMs,
    spent: (slot) => slot.spent,
    open: (slot) => slot.open,
    kept: (slot) => slot.kept,
    granted: (slot) => slot.granted,
    calls: (slot) => slot.calls,
  },
  { fixed: ["budget", "start_ms"], isHot: true },
);

/** The sum of a budget's slots in the window where it was last used. */
export interface Balance extends Totals, Window {
  id: string;
  per?: Period;
  timezone: string;
  /** The latest time that anything was counted at, which shows a later window to be empty without a sum. */
  latestMs: number;
}

export const balances = defineTable<Balance>("balances", {}, { isHot: true });

export interface NonceSeal {
  signature: string;
  kernelKey: string;
}

/** Money set aside for one call, with all that its receipt needs should the process die. Closing deletes it. */
export interface Hold {
  id: string;
  state: "open" | "unknown";
  /** The lease of the process that is driving the call, if one is. */
  owner?: string;
  /** Set once a caller-run call has been let start. */
  isRedeemed?: boolean;
  /** Set while a payment's authorization can still be used. Only the rail's proof then frees the money. */
  isPledged?: boolean;
  /** What the call's receipt will say of its payment. */
  payment?: PaymentState;
  /** If an allocation backs it, the identity of the store that the allocation names. */
  escrowedIn?: string;
  agent: string;
  atMs: number;
  exposure: number;
  /** The agent's own budget first. */
  budgets: BudgetWindow[];
  budgetTotal: number;
  /** The row in `requests`, if the caller chose the request id. */
  requestKey?: string;
  subject: ReceiptSubject;
  metadata: Required<Pick<ReceiptMetadata, "attribution" | "receipt_context">> & ReceiptMetadata;
  /** The part of the receipt's authority that does not follow from the rest. */
  authority: Pick<BudgetAuthority, "guarantee_level" | "allocation_id"> & {
    authorize: Pick<BudgetAuthority["authorize"], "committed_cost_units_after">;
  };
  /** Absent while a process drives the call. That process signs the nonce itself, and says so when it closes the hold. */
  nonceSeal?: NonceSeal;
}

export const holds = defineTable<Hold>(
  "holds",
  { lease: (hold) => hold.owner ?? null, state: (hold) => hold.state, exposure: (hold) => hold.exposure },
  { isHot: true },
);

/** What a closed call now costs, where that differs from its own receipt. Under a top-up's receipt id, what that now adds. */
export interface Charge extends Pick<Hold, "id" | "agent" | "atMs" | "budgets" | "exposure" | "requestKey"> {
  cost: number;
  /** The receipt that recorded the other side's own report. Until there is one, a late report corrects the cost. */
  reportedIn?: string;
  /** As for a hold: the call has been charged, and its payment is still pending. */
  isPledged?: boolean;
}

export const charges = defineTable<Charge>("charges");

/** A request id that an agent has used up. */
export interface UsedRequest {
  id: string;
  contentHash: string;
  holdId: string;
  /** The receipt that a call run by its caller was given with its hold. */
  reservedIn?: string;
}

export const requests = defineTable<UsedRequest>("requests");

/** A parked request, by a hash of its agent and content. Using its approval deletes it. */
export interface Approval {
  id: string;
  approvalId: string;
  state: "pending" | "approved" | "denied";
  agent: string;
  sponsor: string;
  requestId: string;
  /** The largest hold that it covers. */
  units: number;
  intent: Intent;
  intentHash: string;
  /** As the call's receipt would show them. */
  parameters: JsonObject;
  parkedMs: number;
  decidedMs?: number;
  expiresMs: number;
  token?: ApprovalToken;
}

export const approvals = defineTable<Approval>("approvals", {
  approval_id: (approval) => approval.approvalId,
  sponsor: (approval) => approval.sponsor,
  state: (approval) => approval.state,
  expires_ms: (approval) => approval.expiresMs,
});

/** A token bucket, as the time at which it will be full again. */
export interface Bucket {
  id: string;
  fullAtMs: number;
  /** Refusals that found the bucket empty, and have yet to be reported. */
  unrecorded?: { count: number; sinceMs: number };
}

export const buckets = defineTable<Bucket>("buckets", {
  unrecorded_since_ms: (bucket) => bucket.unrecorded?.sinceMs ?? null,
});

/** A running process's last sign of life. */
export const leases = defineTable<{ id: string; renewedMs: number }>("leases", {
  renewed_ms: (lease) => lease.renewedMs,
});
