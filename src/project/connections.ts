import { Refusal } from "../core/refusal.js";
import { Provider } from "../models/gateway/provider.js";
import { DEFAULT_URLS, type ProviderSettings } from "../models/settings.js";
import type { PaymentPolicy } from "../payments/settings.js";
import type { ToolServer, ToolSettings } from "../tools/settings.js";
import type { ConfigFile } from "./config/file.js";
import { checkProvider } from "./config/providers.js";
import { describeMistakes, reveal, revealAlerts } from "./config/reveal.js";
import type { Config, Mistake } from "./config/schema.js";
import { keysIn } from "./config/secrets.js";
import type { AlertSettings } from "./config/sections/alerts.js";
import { paymentPolicyOf } from "./payments/policy.js";
import type { PolicySettings } from "./stored-policy.js";
import { accessOf, checkTool } from "./tools/access.js";

/** The parts of `chio.yaml` that may spell out a secret. */
export type SecretsInFile = Pick<Config, "providers" | "tools"> & Partial<Config>;

/** How this process reaches what a policy names, with the secrets that it has. Nothing is opened here. */
export class Connections {
  /** What keeps this process from using part of the policy, such as a variable that is not set. */
  readonly mistakes: Mistake[] = [];
  readonly tools: [name: string, ToolServer][];
  readonly payments: PaymentPolicy;
  readonly alerts: AlertSettings | undefined;
  readonly #providers: Map<string, Provider | Mistake[]>;
  /** Those of providers and of the means of payment. */
  readonly #keys: string[] = [];

  constructor(
    { providers, tools = {}, payments, alerts }: PolicySettings,
    private readonly inFile: SecretsInFile,
    private readonly file: ConfigFile,
  ) {
    this.#providers = new Map(Object.entries(providers).map(([name, stored]) => [name, this.#provider(name, stored)]));
    const unset: Mistake[] = [];
    this.payments = paymentPolicyOf(reveal(payments, inFile.payments, ["payments"], file.environment, unset), unset);
    this.#keys.push(...keysIn(this.payments.settings));
    this.tools = Object.entries(tools).map(([name, stored]) => [name, this.#toolServer(name, stored)]);
    this.mistakes.push(...unset);
    this.alerts = alerts && this.#alertSettings(alerts);
  }

  provider(name: string): Provider {
    const provider = this.#providers.get(name) ?? [];
    if (provider instanceof Provider) return provider;
    throw new Refusal("not_configured", cannotCall(name, provider));
  }

  #provider(name: string, stored: ProviderSettings): Provider | Mistake[] {
    const mistakes: Mistake[] = [];
    const settings = reveal(stored, this.inFile.providers[name], ["providers", name], this.file.environment, mistakes);
    this.#keys.push(...keysIn(settings));
    if (mistakes.length === 0) mistakes.push(...checkProvider(name, settings));
    this.mistakes.push(...mistakes);
    if (mistakes.length > 0) return mistakes;
    return new Provider(name, { ...settings, url: settings.url ?? DEFAULT_URLS[settings.api] });
  }

  #toolServer(name: string, settings: ToolSettings): ToolServer {
    if (!settings.command && !settings.url) return { settings };
    const mistakes: Mistake[] = [];
    const inFile = this.inFile.tools[name];
    const revealed = reveal(settings, inFile, ["tools", name], this.file.environment, mistakes);
    if (mistakes.length === 0) mistakes.push(...checkTool(name, revealed));
    this.mistakes.push(...mistakes);
    if (mistakes.length > 0) return { settings, access: cannotCall(name, mistakes) };
    return { settings, access: accessOf(name, [settings, inFile], revealed, this.file, this.#keys) };
  }

  #alertSettings(stored: AlertSettings): AlertSettings | undefined {
    const mistakes: Mistake[] = [];
    const settings = revealAlerts(stored, this.inFile.alerts, this.file.environment, mistakes);
    this.mistakes.push(...mistakes);
    return mistakes.length === 0 ? settings : undefined;
  }
}

function cannotCall(name: string, mistakes: Mistake[]): string {
  return `The gateway cannot call ${name}: ${describeMistakes(mistakes)}. Fix that and restart it.`;
}
