import { UsageError } from "../../core/errors.js";
import { formatAmount } from "../../core/money.js";
import { PUBLIC_KEY } from "../../core/signature.js";
import type { Capability } from "../../grants/capability.js";
import { agentPages, CONFIGURED } from "../../ledger/agent-pages.js";
import type { Ledger } from "../../ledger/ledger.js";
import type { Agent } from "../../ledger/rows.js";
import { activeAgent } from "../../ledger/rules/agents.js";
import { issuePartnerToken } from "../../ledger/rules/partners.js";
import type { Query } from "../../ledger/store.js";
import { tierFor } from "../../market/tiers.js";
import type { SealedReceipt } from "../../receipts/sealing.js";
import { readPolicy } from "../stored-policy.js";
import { buyerReputations, sellerReputations } from "./receipts.js";
import { setCeiling } from "./rules.js";
import { allActivations } from "./tools.js";
import type { Counterparty } from "./types.js";

const PARTNERS: Query = { sql: `${CONFIGURED.sql} AND doc LIKE ?`, params: ['%"publicKey":%'] };

export async function grantByTier(
  ledger: Ledger,
  name: string,
): Promise<{ capability: Capability; receipt: SealedReceipt }> {
  const reputation = (await buyerReputations(ledger, [name])).get(name);
  if (!reputation) throw new Error("every name that is asked for has a reputation");
  const receipt = await ledger.commit(setCeiling, { name, reputation });
  return { receipt, capability: await ledger.commit(issuePartnerToken, { agent: name }) };
}

export async function counterparties(ledger: Ledger, name?: string): Promise<Counterparty[]> {
  if (name !== undefined) {
    return PUBLIC_KEY.test(name) ? sellers(ledger, [name]) : buyers(ledger, [await declaredAgent(ledger, name)]);
  }
  const partners: Agent[] = [];
  for await (const page of agentPages(ledger, PARTNERS)) partners.push(...page.filter(({ publicKey }) => publicKey));
  const keys = new Set((await allActivations(ledger)).map(({ issuer }) => issuer));
  return [...(await buyers(ledger, partners)), ...(await sellers(ledger, [...keys].sort()))];
}

async function declaredAgent(ledger: Ledger, name: string): Promise<Agent> {
  const agent = await ledger.read((view) => activeAgent(view, name));
  if (agent.sponsor === undefined) return agent;
  throw new UsageError(`What ${name} does counts toward the reputation of ${agent.sponsor}. Ask for that.`);
}

async function buyers(ledger: Ledger, scored: Agent[]): Promise<Counterparty[]> {
  const tiers = (await readPolicy(ledger)).policy.market?.tiers ?? {};
  const byName = new Map(scored.map((agent) => [agent.id, agent]));
  return [...(await buyerReputations(ledger, [...byName.keys()].sort()))].map(([name, reputation]) => {
    const agent = byName.get(name);
    const tiered = agent?.ceiling !== undefined && {
      tier: tierFor(tiers, reputation)?.name,
      ceiling: formatAmount(agent.limit),
    };
    return { name, role: "buyer", ...reputation, ...tiered };
  });
}

async function sellers(ledger: Ledger, keys: string[]): Promise<Counterparty[]> {
  const reputations = await sellerReputations(ledger, keys);
  return [...reputations].map(([name, reputation]) => ({ name, role: "seller", ...reputation }));
}
