import { uuid7 } from "../../core/ids.js";
import { DEFAULT_DELEGATION_MS, DELEGATION_RATE, MAX_BUDGET_DEPTH, MAX_FULL_NAME_BYTES } from "../../core/limits.js";
import { formatMoney } from "../../core/money.js";
import type { Rate } from "../../core/rate.js";
import { Refusal } from "../../core/refusal.js";
import { type Narrowing, narrowGrants, widening } from "../../grants/attenuation.js";
import { type Capability, signCapability, signLink } from "../../grants/capability.js";
import type { Context, Operation } from "../operation.js";
import { type Agent, agents, keys } from "../rows.js";
import { type Lineage, lineageOf } from "./accounts.js";
import { type Caller, checkStanding } from "./admission.js";
import { delayFor, takeToken } from "./buckets.js";
import { recordEvent, secondsOf } from "./log.js";
import { settingsOf, subjectKeyOf, termsOf } from "./policy.js";

export interface Delegation extends Narrowing {
  caller: Caller;
  /** The child's own part of its name, with no slash. */
  name: string;
  expiresInMs?: number;
  rate?: Rate;
  keyHash: string;
}

/** An agent makes a narrower, expiring child, whose spend counts against every ancestor. */
export const delegate: Operation<Delegation, Agent> = {
  name: "delegate",
  decide(context, { caller, name, expiresInMs = DEFAULT_DELEGATION_MS, rate, keyHash, ...narrowing }) {
    const lineage = lineageOf(context, caller.agent);
    const denial = checkStanding(context, lineage, caller);
    if (denial) throw new Refusal(denial.code, denial.message);

    const [parent] = lineage;
    // A bearer key would be a way around the proof of possession.
    if (parent.publicKey) throw new Refusal("scope", `${parent.id} is a partner, and narrows its capability offline.`);
    const id = `${parent.id}/${name}`;
    const now = secondsOf(context.nowMs);
    const subject = subjectKeyOf(context, id).publicKey;
    const link = { capability_id: parent.capability.id, delegatee: subject, timestamp: now };
    const terms = {
      id: `cap-${uuid7(context.nowMs)}`,
      subject,
      scope: { grants: narrowGrants(parent.capability.scope.grants, narrowing) },
      issued_at: now,
      expires_at: Math.min(now + Math.ceil(expiresInMs / 1000), parent.capability.expires_at),
      delegation_chain: [
        ...(parent.capability.delegation_chain ?? []),
        signLink(link, subjectKeyOf(context, parent.id)),
      ],
    };
    const { limit, maxCalls } = narrowing;
    const child = addChild(context, lineage, {
      id,
      limit,
      maxCalls,
      rate,
      capability: signCapability(terms, context.signer),
    });
    context.books.put(keys, { id: keyHash, role: "agent", holder: id, epoch: child.keyEpoch });
    return child;
  },
};

interface ChildTerms extends Pick<Agent, "id" | "limit" | "maxCalls" | "rate" | "publicKey"> {
  /** Already known to be within the parent's. */
  capability: Capability;
}

/** Gives a delegated child its budget. A name that has expired can be used again, and keeps what it spent. */
export function addChild(context: Context, lineage: Lineage, terms: ChildTerms): Agent {
  const { books, nowMs } = context;
  const [parent] = lineage;
  const sponsor = books.require(agents, parent.sponsor ?? parent.id);
  if (Buffer.byteLength(terms.id) > MAX_FULL_NAME_BYTES) {
    throw new Refusal(
      "too_large",
      `With its ancestors' names, an agent's can have ${MAX_FULL_NAME_BYTES} bytes at most.`,
    );
  }
  const earlier = books.get(agents, terms.id);
  if (earlier && (earlier.isRevoked || earlier.isFrozen || secondsOf(nowMs) < earlier.capability.expires_at)) {
    throw new Refusal("request_conflict", `The name ${terms.id} is taken. Choose another.`);
  }
  checkFamily(context, lineage, sponsor);

  const child: Agent = {
    ...settingsOf(sponsor),
    ...terms,
    ancestors: lineage.map(({ id }) => id),
    sponsor: sponsor.id,
    isRetired: false,
    isRevoked: false,
    isFrozen: false,
    keyEpoch: earlier ? earlier.keyEpoch + 1 : 0,
  };
  books.put(agents, child);
  const summary = `${parent.id} delegated up to ${formatMoney(child.limit)} to ${child.id}`;
  recordEvent(context, { type: "delegation", summary, terms: [termsOf(child)] }, parent);
  return child;
}

const LIVE_DESCENDANTS = "SELECT COUNT(*) AS count FROM agents WHERE sponsor = ? AND live_until > ?";

/** The depth and the number are those that the config states for the sponsor. */
function checkFamily(context: Context, lineage: Lineage, sponsor: Agent): void {
  const { depth, children } = sponsor.delegation;
  const most = Math.min(depth, MAX_BUDGET_DEPTH - sponsor.ancestors.length - 1);
  if (lineage.length - sponsor.ancestors.length > most) {
    throw widening(most === 0 ? `${sponsor.id} may not delegate` : `${sponsor.id} may delegate to a depth of ${most}`);
  }
  const [live] = context.books.query<{ count: number }>({
    sql: LIVE_DESCENDANTS,
    params: [sponsor.id, secondsOf(context.nowMs)],
  });
  if (Number(live?.count) >= children) throw widening(`${sponsor.id} may have ${children} delegated agents at a time`);

  const bucket = `delegations ${sponsor.id}`;
  const delayMs = delayFor(context, bucket, DELEGATION_RATE);
  if (delayMs > 0) {
    throw new Refusal("rate_limit", `${sponsor.id} is delegating too fast.`, {
      retryAfterSeconds: Math.ceil(delayMs / 1000),
    });
  }
  takeToken(context, bucket, DELEGATION_RATE);
}
