import { canonicalJson } from "../core/canonical-json.js";
import { messageOf, UsageError } from "../core/errors.js";
import { Refusal } from "../core/refusal.js";
import { PolicyGuards } from "../grants/guards/policy-guards.js";
import type { PolicySource } from "../kernel/kernel.js";
import type { Ledger } from "../ledger/ledger.js";
import type { ModelPolicy } from "../models/gateway/model-call.js";
import { Provider } from "../models/gateway/provider.js";
import { ModelTable } from "../models/routing/model-table.js";
import { DEFAULT_URLS, type ProviderSettings } from "../models/settings.js";
import type { ToolPolicy, ToolServer, ToolSettings } from "../tools/settings.js";
import { expand } from "./config/environment.js";
import { ConfigFile } from "./config/file.js";
import { checkProvider, withKnownUrls } from "./config/providers.js";
import type { Config, Mistake } from "./config/schema.js";
import { mapStrings, WITHHELD, withoutSecrets } from "./config/secrets.js";
import { readPolicy } from "./stored-policy.js";
import { accessOf, checkTool } from "./tools-access.js";

/** The store's policy, joined with the secrets that only this process has. */
export class LivePolicy implements PolicySource {
  revision = 0;
  models: ModelPolicy = modelPolicy(new ModelTable({}, {}), new Map());
  guards = new PolicyGuards();
  tools: ToolPolicy = new Map();
  /** Called after each change of policy. */
  onChange = () => {};
  /** What keeps this process from using part of the policy, such as a variable that is not set. */
  mistakes: Mistake[] = [];
  /** The file is read only for the secrets that it spells out. */
  #inFile: Pick<Config, "providers" | "tools"> = { providers: {}, tools: {} };
  #refreshing: Promise<void> | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly file: ConfigFile,
  ) {}

  refresh(): Promise<void> {
    this.#refreshing ??= this.#load().finally(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }

  async #load(): Promise<void> {
    const { revision, policy } = await readPolicy(this.ledger);
    if (revision === this.revision) return;
    if (JSON.stringify([policy.providers, policy.tools]).includes(WITHHELD)) await this.#readFile();

    const providers = new Map(
      Object.entries(policy.providers).map(([name, stored]) => [name, this.#connect(name, stored)]),
    );
    const table = new ModelTable(withKnownUrls(policy.providers, this.file.environment), policy.models);
    this.models = modelPolicy(table, providers);
    this.mistakes = [...providers.values()].flatMap((provider) => (provider instanceof Provider ? [] : provider));
    this.tools = new Map(
      Object.entries(policy.tools ?? {}).map(([name, stored]) => [name, this.#toolServer(name, stored)]),
    );
    this.guards.close();
    this.guards = new PolicyGuards(policy.guards);
    this.revision = revision;
    this.onChange();
  }

  async #readFile(): Promise<void> {
    try {
      const file = this.revision === 0 ? this.file : new ConfigFile(this.file.directory, this.file.environment);
      this.#inFile = (await file.load()).config;
    } catch (error) {
      // The secrets that were last read still serve.
      if (!(error instanceof UsageError)) throw error;
    }
  }

  #connect(name: string, stored: ProviderSettings): Provider | Mistake[] {
    const mistakes: Mistake[] = [];
    const settings = this.#reveal(stored, this.#inFile.providers[name], ["providers", name], mistakes);
    if (mistakes.length === 0) mistakes.push(...checkProvider(name, settings));
    return mistakes.length > 0
      ? mistakes
      : new Provider(name, { ...settings, url: settings.url ?? DEFAULT_URLS[settings.api] });
  }

  #toolServer(name: string, settings: ToolSettings): ToolServer {
    if (!settings.command && !settings.url) return { settings };
    const mistakes: Mistake[] = [];
    const inFile = this.#inFile.tools[name];
    const revealed = this.#reveal(settings, inFile, ["tools", name], mistakes);
    if (mistakes.length === 0) mistakes.push(...checkTool(name, revealed));
    this.mistakes.push(...mistakes);
    if (mistakes.length > 0) return { settings, access: cannotCall(name, mistakes) };
    return { settings, access: accessOf(name, [settings, inFile], revealed, this.file) };
  }

  /** The file's secrets are used only for an entry that is otherwise the stored one, so none goes to another URL. */
  #reveal<Entry>(stored: Entry, inFile: Entry | undefined, path: string[], mistakes: Mistake[]): Entry {
    const isSameEntry = inFile !== undefined && canonicalJson(withoutSecrets(inFile, path)) === canonicalJson(stored);
    const reveal = (text: string, at: Mistake["path"]) => {
      try {
        if (text.endsWith(WITHHELD))
          throw new UsageError("is not stored, and this entry in chio.yaml is not the applied one; run chio apply");
        return expand(text, this.file.environment);
      } catch (error) {
        mistakes.push({ path: at, message: messageOf(error) });
        return text;
      }
    };
    return mapStrings(isSameEntry ? inFile : stored, reveal, path);
  }
}

function modelPolicy(table: ModelTable, providers: Map<string, Provider | Mistake[]>): ModelPolicy {
  return {
    table,
    provider(name) {
      const provider = providers.get(name) ?? [];
      if (provider instanceof Provider) return provider;
      throw new Refusal("not_configured", cannotCall(name, provider));
    },
  };
}

function cannotCall(name: string, mistakes: Mistake[]): string {
  const problems = mistakes.map(({ path, message }) => `${path.join(".")} ${message}`).join("; ");
  return `The gateway cannot call ${name}: ${problems}. Fix that and restart it.`;
}
