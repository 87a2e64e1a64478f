import { UsageError } from "../../core/errors.js";
import type { SealedReceipt } from "../../receipts/sealing.js";
import type { Operation, View } from "../operation.js";
import { type Agent, agents, heads, type Key, keys } from "../rows.js";
import { headOf, recordEvent } from "./log.js";

const NAMES_TO_SUGGEST = 10;

/** The agent that an operator named, or a message that lists the ones there are. */
export function activeAgent({ books }: View, name: string): Agent {
  const agent = books.get(agents, name);
  if (agent && !agent.isRetired) return agent;
  const known = books.select(agents, "sponsor IS NULL").flatMap((other) => (other.isRetired ? [] : [other.id]));
  const listed = known.sort().slice(0, NAMES_TO_SUGGEST).join(", ") + (known.length > NAMES_TO_SUGGEST ? ", …" : "");
  throw new UsageError(
    `There is no agent named "${name}". Agents: ${listed}. After editing chio.yaml, run chio apply.`,
  );
}

/** Every agent that was ever placed below one, by name. */
export function descendantsOf({ books }: View, { id, sponsor }: Agent): Agent[] {
  // Both ways spare parsing every agent. A delegated one's name starts with its maker's, and "0" comes after "/".
  const candidates =
    sponsor === undefined
      ? books.select(agents, "id IN (SELECT id FROM agents WHERE ancestors LIKE ?)", `%"${id}"%`)
      : books.select(agents, "id > ? AND id < ?", `${id}/`, `${id}0`);
  return candidates.filter(({ ancestors }) => ancestors.includes(id)).sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** Stores a new key's hash. For a revoked agent it is a fresh start: the old keys stay dead. */
export const issueKey: Operation<Omit<Key, "epoch">, SealedReceipt> = {
  name: "issueKey",
  decide(context, key) {
    const agent = key.role === "agent" ? activeAgent(context, key.holder) : undefined;
    if (agent?.publicKey) {
      throw new UsageError(`${agent.id} proves itself with its own key pair. Use: chio partner capability`);
    }
    if (agent?.isRevoked) context.books.put(agents, { ...agent, isRevoked: false });
    context.books.put(keys, { ...key, epoch: agent?.keyEpoch ?? 0 });
    const summary = `the operator issued a key for ${describeHolder(key)}`;
    return recordEvent(context, { type: "key_issued", summary, agents: agent && [agent.id] });
  },
};

/** Ends every key of an agent and of its descendants, for good. */
export const revoke: Operation<{ agent: string }, SealedReceipt> = {
  name: "revoke",
  decide(context, { agent: name }) {
    const agent = activeAgent(context, name);
    const family = [agent, ...descendantsOf(context, agent)];
    for (const member of family) {
      context.books.put(agents, { ...member, isRevoked: true, keyEpoch: member.keyEpoch + 1 });
    }
    const summary = `the operator revoked ${name}${family.length > 1 ? " and its descendants" : ""}`;
    return recordEvent(context, { type: "revoked", summary, agents: family.map(({ id }) => id) }, agent);
  },
};

/** Ends every token of a tool server, or every control token. */
export const revokeTokens: Operation<Pick<Key, "role" | "holder">, SealedReceipt> = {
  name: "revokeTokens",
  decide(context, { role, holder }) {
    const tokens = context.books.select(keys).filter((key) => key.role === role && key.holder === holder);
    if (tokens.length === 0) throw new UsageError(`There is no token for ${describeHolder({ role, holder })}.`);
    for (const { id } of tokens) context.books.delete(keys, id);
    const summary = `the operator revoked every token for ${describeHolder({ role, holder })}`;
    return recordEvent(context, { type: "revoked", summary });
  },
};

function describeHolder({ role, holder }: Pick<Key, "role" | "holder">): string {
  return { agent: holder, tool: `the tool server ${holder}`, control: "the operator" }[role];
}

/** Pauses or resumes an agent with its descendants, or with no agent, everyone. Keys survive. */
export const setFrozen: Operation<{ agent?: string; isFrozen: boolean }, SealedReceipt> = {
  name: "setFrozen",
  decide(context, { agent: name, isFrozen }) {
    const agent = name === undefined ? undefined : activeAgent(context, name);
    if (agent) context.books.put(agents, { ...agent, isFrozen });
    else context.books.put(heads, { ...headOf(context), isFrozen });
    const summary = `the operator ${isFrozen ? "froze" : "unfroze"} ${name ?? "all agents"}`;
    const type = isFrozen ? "frozen" : "unfrozen";
    return recordEvent(context, { type, summary, agents: agent && [agent.id] }, agent);
  },
};
