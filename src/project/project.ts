import { existsSync } from "node:fs";
import { UsageError } from "../core/errors.js";
import { DRAIN_MS } from "../core/limits.js";
import type { Ledger } from "../ledger/ledger.js";
import { activeAgent } from "../ledger/rules/agents.js";
import { applyPolicy, type PolicyChange, type PolicyResult } from "../ledger/rules/policy.js";
import { AgentHandle } from "./agent-handle.js";
import type { Environment } from "./config/environment.js";
import { checkPrices, type LoadedConfig, loadConfig, readSource, storeLocation } from "./config/load.js";
import { History } from "./history.js";
import { type OpenLedger, openLedger } from "./open-ledger.js";
import { Operator } from "./operator.js";
import type { Runtime } from "./runtime.js";

export interface ProjectOptions {
  /** Where `${NAME}` in the config is looked up. The default is `process.env`. */
  env?: Environment;
}

interface Purpose {
  /**
   * A `gateway` applies the file, and commits on a second thread. An `operator` may go on when the
   * file has a mistake, since a typo must not stand between anyone and `chio freeze`.
   */
  role: "library" | "gateway" | "operator";
}

/** How `chio.yaml` compares with the policy in force. */
export type ConfigState = { status: "applied" | "unapplied" } | { status: "invalid"; error: UsageError };

/** Opens the project in a folder that has a `chio.yaml`. Its ledger and key are created on first use. */
export function openProject(directory = ".", options: ProjectOptions = {}): Promise<Project> {
  return Project.open(directory, { ...options, role: "library" });
}

export class Project extends Operator {
  /** The kernel's public key in hex, which verifies this project's receipts. */
  readonly publicKey: string;
  /** @internal */
  readonly ledger: Ledger;
  /** @internal */
  file: LoadedConfig | UsageError;
  #policyHash: string | undefined;
  #runtime: Promise<Runtime> | undefined;
  #closed: Promise<void> | undefined;

  private constructor(
    readonly directory: string,
    /** @internal */
    readonly environment: Environment,
    { ledger, publicKey, head }: OpenLedger,
    file: LoadedConfig | UsageError,
  ) {
    super(ledger, new History(ledger, () => publicKey));
    this.ledger = ledger;
    this.publicKey = publicKey;
    this.file = file;
    this.#policyHash = head?.policyHash;
  }

  /** @internal */
  static async open(directory: string, { env = process.env, role }: ProjectOptions & Purpose): Promise<Project> {
    const source = readSource(directory);
    const location = storeLocation(directory, source, env);
    const file = orUsageError(() => loadConfig(source, env));
    if (file instanceof UsageError && !(role === "operator" && existsSync(location))) throw file;

    const opened = await openLedger(directory, location, role === "gateway");
    const project = new Project(directory, env, opened, file);
    try {
      if (role === "gateway") await project.#applyFile("start");
      else if (!opened.head) await project.#applyFile("first_use");
      return project;
    } catch (error) {
      await project.close();
      throw error;
    }
  }

  /** As of when the file was last read: on opening, or by `apply`. */
  get configState(): ConfigState {
    if (this.file instanceof UsageError) return { status: "invalid", error: this.file };
    return { status: this.file.policyHash === this.#policyHash ? "applied" : "unapplied" };
  }

  /** Reads `chio.yaml` again and puts it in force for every gateway on the ledger. A bad config changes nothing. */
  async apply(): Promise<PolicyResult> {
    this.file = loadConfig(readSource(this.directory), this.environment);
    return this.#applyFile("apply");
  }

  /** A handle that makes calls as an agent, in this process. */
  async agent(name: string): Promise<AgentHandle> {
    const { keyEpoch } = await this.ledger.read((view) => activeAgent(view, name));
    return new AgentHandle({ agent: name, keyEpoch }, this.ledger, await this.runtime());
  }

  /** @internal */
  runtime(): Promise<Runtime> {
    const config = this.file instanceof UsageError ? undefined : this.file.config;
    this.#runtime ??= import("./runtime.js")
      .then(({ Runtime }) => Runtime.start(this.ledger, this.directory, this.environment, config))
      .catch((error) => {
        this.#runtime = undefined;
        throw error;
      });
    return this.#runtime;
  }

  /** Waits up to `drainMs` for calls in flight, then closes the ledger. */
  close({ drainMs = DRAIN_MS } = {}): Promise<void> {
    this.#closed ??= (async () => {
      await (await this.#runtime)?.stop(drainMs);
      await this.ledger.close();
    })();
    return this.#closed;
  }

  async #applyFile(occasion: PolicyChange["occasion"]): Promise<PolicyResult> {
    const { file } = this;
    if (file instanceof UsageError) throw file;
    await checkPrices(file, this.environment);
    const { policy, policyHash: hash } = file;
    const result = await this.ledger.commit(applyPolicy, { hash, document: policy, agents: policy.agents, occasion });
    if (result.status !== "superseded") this.#policyHash = hash;
    return result;
  }
}

function orUsageError<T>(attempt: () => T): T | UsageError {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}
