import { ZodError } from "zod";
import { hashJson } from "../../core/hash.js";
import type { AgentTerms } from "../../ledger/rules/policy.js";
import { checkTool } from "../tools/access.js";
import { resolveAgents } from "./agent-terms.js";
import type { Environment } from "./environment.js";
import type { ConfigFile } from "./file.js";
import { guardPolicyOf, type StoredGuards } from "./guard-policy.js";
import { mistakesOf } from "./issues.js";
import { checkProvider, withKnownUrls } from "./providers.js";
import { type Config, configSchema, type Mistake } from "./schema.js";
import { expandEarly, openVariables, withoutExpansions, withoutSecrets } from "./secrets.js";
import { checkAnchors } from "./sections/anchors.js";
import { checkMarket } from "./sections/market.js";
import { checkWork } from "./sections/work.js";
import { ConfigSource } from "./source.js";

/** What every gateway on a ledger shares. It is stored there, so it holds no secret. */
export interface Policy extends Omit<Config, "listen" | "store" | "agents" | "guards"> {
  guards?: StoredGuards;
  agents: AgentTerms[];
  /** The first provider that has a model serves it, and canonical JSON would lose their order. */
  providerOrder: string[];
}

export interface LoadedConfig {
  config: Config;
  policy: Policy;
  policyHash: string;
  /** The variables on which the rest depends. */
  variables: string[];
  source: ConfigSource;
}

/** Throws a UsageError that gives the line, the key and the fix for each mistake. */
export function loadConfig({ directory, path, bytes, environment }: ConfigFile): LoadedConfig {
  const source = new ConfigSource(path, bytes);
  const unset: Mistake[] = [];
  const expanded = expandEarly(source.value, environment, unset);
  if (unset.length > 0) throw source.errorFor(unset);
  const config = readSettings(expanded, source);

  const { agents, mistakes } = resolveAgents(config);
  const guards = guardPolicyOf(config.guards, directory, mistakes);
  if (Object.keys(config.agents).length === 0) {
    mistakes.push({ path: ["agents"], message: "needs at least one agent, like team: { budget: USD 25, per: month }" });
  }
  const providers = Object.entries(withKnownUrls(config.providers, environment));
  for (const [name, provider] of providers) mistakes.push(...checkProvider(name, provider));
  for (const [name, tool] of Object.entries(config.tools)) mistakes.push(...checkTool(name, tool));
  for (const check of [checkAnchors, checkMarket, checkWork])
    for (const mistake of check(config)) mistakes.push(mistake);
  for (const name of Object.keys(config.payments?.sellers ?? {}).filter((it) => Object.hasOwn(config.tools, it))) {
    mistakes.push({ path: ["payments", "sellers", name], message: "is also under tools; rename one of the two" });
  }
  if (mistakes.length > 0) throw errorFor(source, mistakes);

  const { listen: _listen, store: _store, agents: _agents, ...shared } = config;
  const policy = { ...withoutSecrets(shared), agents, guards, providerOrder: Object.keys(config.providers) };
  return { config, policy, policyHash: hashJson(policy), variables: openVariables(source.value), source };
}

function readSettings(settings: unknown, source: ConfigSource): Config {
  try {
    return configSchema.parse(settings);
  } catch (error) {
    if (error instanceof ZodError) throw errorFor(source, mistakesOf(error.issues));
    // Zod passes all of a section's mistakes as the arguments of one call.
    if (error instanceof RangeError) throw source.errorFor([{ path: [], message: "has too many mistakes to list" }]);
    throw error;
  }
}

/** The checks that need the price catalogue, which is too slow to load where nothing asks for it. */
export async function checkPrices({ config, source }: LoadedConfig, environment: Environment): Promise<void> {
  if (Object.keys(config.models).length === 0 && !Object.values(config.providers).some((it) => it.catalogue)) return;
  const { checkModels } = await import("../../models/routing/check-models.js");
  const mistakes = checkModels(withKnownUrls(config.providers, environment), config.models);
  if (mistakes.length > 0) throw errorFor(source, mistakes);
}

function errorFor(source: ConfigSource, mistakes: Mistake[]): Error {
  return source.errorFor(mistakes.map((mistake) => withoutExpansions(mistake, source.value)));
}
