import { join, resolve } from "node:path";
import { UsageError } from "../../core/errors.js";
import { hashJson } from "../../core/hash.js";
import { memberAt } from "../../core/json.js";
import type { AgentTerms } from "../../ledger/rules/policy.js";
import { CONFIG_FILE, DEFAULT_STORE } from "../paths.js";
import { resolveAgents } from "./agent-terms.js";
import { canExpand, type Environment, expand } from "./environment.js";
import { mistakesOf } from "./issues.js";
import { checkProvider, withKnownUrls } from "./providers.js";
import { type Config, configSchema, type Mistake } from "./schema.js";
import { expandEarly, withoutSecrets } from "./secrets.js";
import { ConfigSource } from "./source.js";

/** What every gateway on a ledger shares. It is stored there, so it holds no secret. */
export interface Policy extends Omit<Config, "listen" | "store" | "agents"> {
  agents: AgentTerms[];
  /** The first provider that has a model serves it, and canonical JSON would lose their order. */
  providerOrder: string[];
}

export interface LoadedConfig {
  config: Config;
  policy: Policy;
  policyHash: string;
  source: ConfigSource;
}

export function readSource(directory: string): ConfigSource {
  return new ConfigSource(join(directory, CONFIG_FILE));
}

/** Throws a UsageError that gives the line, the key and the fix for each mistake. */
export function loadConfig(source: ConfigSource, environment: Environment): LoadedConfig {
  const unset: Mistake[] = [];
  const expanded = expandEarly(source.value, environment, unset);
  if (unset.length > 0) throw source.errorFor(unset);
  const { data: config, error } = configSchema.safeParse(expanded);
  if (error) throw source.errorFor(mistakesOf(error.issues));

  const { agents, mistakes } = resolveAgents(config);
  if (Object.keys(config.agents).length === 0) {
    mistakes.push({ path: ["agents"], message: "needs at least one agent, like team: { budget: USD 25, per: month }" });
  }
  const providers = Object.entries(withKnownUrls(config.providers, environment));
  mistakes.push(...providers.flatMap(([name, provider]) => checkProvider(name, provider)));
  if (mistakes.length > 0) throw source.errorFor(mistakes);

  const { listen: _listen, store: _store, agents: _agents, ...shared } = config;
  const policy = { ...withoutSecrets(shared), agents, providerOrder: Object.keys(config.providers) };
  return { config, policy, policyHash: hashJson(policy), source };
}

/** The checks that need the price catalogue, which is too slow to load for a command that applies nothing. */
export async function checkPrices({ config, source }: LoadedConfig, environment: Environment): Promise<void> {
  const { checkModels } = await import("../../models/routing/check-models.js");
  const mistakes = checkModels(withKnownUrls(config.providers, environment), config.models);
  if (mistakes.length > 0) throw source.errorFor(mistakes);
}

/** Where the ledger is. This reads one key alone, so that a mistake elsewhere cannot stop an operator from acting. */
export function storeLocation(directory: string, source: ConfigSource, environment: Environment): string {
  const typed = memberAt(source.value, "store") ?? DEFAULT_STORE;
  if (typeof typed !== "string" || !canExpand(typed, environment)) {
    loadConfig(source, environment);
    throw new UsageError("store must be a path.");
  }
  const location = expand(typed, environment);
  if (/^[a-z][a-z\d+.-]+:\/\//i.test(location) || location.startsWith("~")) {
    throw source.errorFor([{ path: ["store"], message: "must be a plain path, like .chio/ledger.db" }]);
  }
  return resolve(directory, location);
}
