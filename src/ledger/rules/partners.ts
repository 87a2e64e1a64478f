import { canonicalJson } from "../../core/canonical-json.js";
import { UsageError } from "../../core/errors.js";
import { hashJson } from "../../core/hash.js";
import { Refusal } from "../../core/refusal.js";
import { type Capability, timeStatus } from "../../grants/capability.js";
import { budgetIn, type Chain, checkNarrowing, invalidCapability, lastOf } from "../../grants/partners/chain.js";
import { checkPossession, type Proof } from "../../grants/partners/proof.js";
import type { Context, Operation, View } from "../operation.js";
import { type Agent, agents, type Key } from "../rows.js";
import { defineTable } from "../store.js";
import { lineageOf } from "./accounts.js";
import { type Caller, checkStanding } from "./admission.js";
import { activeAgent } from "./agents.js";
import { addChild } from "./delegation.js";
import { recordEvent, secondsOf } from "./log.js";
import { issueCapability } from "./policy.js";
import { checkUnspent, prefetchProof, spendProof } from "./proofs.js";

/**
 * The capabilities handed to partners, by hash. Being listed here proves more than a signature
 * would: whoever steals a retired kernel key cannot add one, and a rotation ends none.
 */
const partnerTokens = defineTable<Omit<Key, "role">>("partner_tokens");

/** Hands out a partner's capability. For a revoked partner it is a fresh start: the old tokens stay dead. */
export const issuePartnerToken: Operation<{ agent: string }, Capability> = {
  name: "issuePartnerToken",
  decide(context, { agent: name }) {
    const { books } = context;
    const found = activeAgent(context, name);
    if (found.publicKey === undefined || found.sponsor !== undefined) {
      throw new UsageError(`${name} is not a partner. Give it a public_key in chio.yaml, and run chio apply.`);
    }
    const capability = found.isRevoked
      ? issueCapability(context, found, found.capability.scope.grants)
      : found.capability;
    const id = hashJson(capability);
    // A new capability has another id each time that the rule is run, so looking for it would never end.
    if (!found.isRevoked && books.get(partnerTokens, id)) return capability;
    const agent = { ...found, capability, isRevoked: false };
    books.put(agents, agent);
    books.put(partnerTokens, { id, holder: name, epoch: agent.keyEpoch });
    const summary = `the operator issued a capability to the partner ${name}`;
    recordEvent(context, { type: "key_issued", summary, agents: [name] }, agent);
    return capability;
  },
};

export interface PartnerCredentials {
  chain: Chain;
  proof: Proof;
}

/**
 * All that can be checked before a request's body is read, the cheapest first. It writes nothing,
 * and checks no signature until the first token is known to be ours.
 */
export function checkCredentials(view: View, { chain, proof }: PartnerCredentials): void {
  checkUnspent(view, proof);
  const { newcomers } = placeChain(view, chain);
  checkPossession(proof, lastOf(chain));
  for (const { parent, token } of newcomers) checkNarrowing(parent, token);
}

/** Uses up a proof that has passed `checkCredentials`. Gives no caller while the chain has tokens to adopt. */
export const admitPartner: Operation<PartnerCredentials, Caller | undefined> = {
  name: "admitPartner",
  prefetch: (context, { proof }) => prefetchProof(context, proof),
  decide(context, { chain, proof }) {
    checkUnspent(context, proof);
    spendProof(context, proof);
    const { known, newcomers } = placeChain(context, chain);
    return newcomers.length === 0 ? callerOf(known) : undefined;
  },
};

/**
 * Gives the first new token in a chain its budget, and gives the caller once none is left. It takes
 * one at a time, because a rule's count of a family leaves out the children that it has itself added.
 */
export const adoptToken: Operation<Chain, Caller | undefined> = {
  name: "adoptToken",
  decide(context, chain) {
    const { known, newcomers } = placeChain(context, chain);
    const [next, ...later] = newcomers;
    const agent = next ? adopt(context, known, next) : known;
    return later.length === 0 ? callerOf(agent) : undefined;
  },
};

function callerOf({ id, keyEpoch }: Agent): Caller {
  return { agent: id, keyEpoch };
}

interface Newcomer {
  parent: Capability;
  token: Capability;
}

/** The last agent in a chain that the ledger knows, and the tokens after it. A known token was checked on arrival. */
function placeChain(view: View, [root, ...narrowed]: Chain): { known: Agent; newcomers: Newcomer[] } {
  let known = partnerOf(view, hashJson(root));
  const newcomers: Newcomer[] = [];
  for (const [index, token] of narrowed.entries()) {
    const status = timeStatus(token, secondsOf(view.nowMs));
    if (status === "expired") throw new Refusal("expired", `The capability ${token.id} has expired.`);
    if (status === "not_yet_valid") throw invalidCapability(`${token.id} is not valid yet`);
    const child = newcomers.length === 0 ? view.books.get(agents, nameOf(known, token)) : undefined;
    if (child && canonicalJson(child.capability) === canonicalJson(token)) known = child;
    else newcomers.push({ parent: narrowed[index - 1] ?? root, token });
  }
  if (known.isRevoked) throw new Refusal("revoked", `The agent ${known.id} has been revoked.`);
  return { known, newcomers };
}

/** The partner that was handed the token with this hash, if that token is still good. */
export function partnerOf({ books }: View, tokenHash: string): Agent {
  const issued = books.get(partnerTokens, tokenHash);
  if (!issued) throw invalidCapability("does not start with a token that this kernel issued to a partner");
  const partner = books.require(agents, issued.holder);
  if (issued.epoch !== partner.keyEpoch) {
    throw new Refusal("revoked", `This capability of ${partner.id} has been revoked, or its public key replaced.`);
  }
  return partner;
}

function adopt(context: Context, parent: Agent, newcomer: Newcomer): Agent {
  const { token } = newcomer;
  const lineage = lineageOf(context, parent.id);
  const denial = checkStanding(context, lineage, { agent: parent.id });
  if (denial) throw new Refusal(denial.code, denial.message);
  // What the ledger stores as checked, it has checked in the same transaction.
  checkNarrowing(newcomer.parent, token);
  const terms = { id: nameOf(parent, token), capability: token, publicKey: token.subject, ...budgetIn(token) };
  return addChild(context, lineage, terms);
}

function nameOf(parent: Agent, token: Capability): string {
  return `${parent.id}/${token.id}`;
}
