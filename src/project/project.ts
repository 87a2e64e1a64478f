import { UsageError } from "../core/errors.js";
import { DRAIN_MS } from "../core/limits.js";
import type { Ledger } from "../ledger/ledger.js";
import { policies } from "../ledger/rows.js";
import { activeAgent } from "../ledger/rules/agents.js";
import { applyPolicy, type PolicyChange, type PolicyResult } from "../ledger/rules/policy.js";
import { AgentHandle } from "./agent-handle.js";
import type { Environment } from "./config/environment.js";
import { ConfigFile } from "./config/file.js";
import { recallSummary, rememberSummary, summarize } from "./config/summary.js";
import { Alerts } from "./evidence/alerts.js";
import { History } from "./evidence/history.js";
import { ReceiptLog } from "./evidence/receipt-log.js";
import { Market } from "./market/market.js";
import { Operator } from "./operator.js";
import { Payments } from "./payments/payments.js";
import type { Runtime } from "./runtime.js";
import { type Located, openLocated } from "./store/finder.js";
import { KernelKeys } from "./store/kernel-keys.js";
import { resolveStore } from "./store/location.js";
import type { OpenLedger, Role } from "./store/open-ledger.js";
import { storedFormOf } from "./stored-policy.js";
import { Work } from "./work/work.js";

export interface ProjectOptions {
  /** Where `${NAME}` in the config is looked up. The default is `process.env`. */
  env?: Environment;
}

interface Purpose {
  role: Role;
  /** If it has been read already. */
  file?: ConfigFile;
}

/** How `chio.yaml` compares with the policy in force. */
export type ConfigState = { status: "applied" | "unapplied" } | { status: "invalid"; error: UsageError };

/** Opens the project in a folder that has a `chio.yaml`. Its ledger and key are created on first use. */
export function openProject(directory = ".", options: ProjectOptions = {}): Promise<Project> {
  return Project.open(directory, { ...options, role: "library" });
}

export class Project extends Operator {
  readonly directory: string;
  readonly keys: KernelKeys;
  readonly market: Market;
  readonly work: Work;
  readonly payments: Payments;
  readonly alerts: Alerts;
  readonly log: ReceiptLog;
  /** @internal */
  readonly ledger: Ledger;
  /** @internal */
  file: ConfigFile;
  /** @internal */
  readonly timezone: string;
  readonly #store: string;
  /** The hash of the policy in the file, or what is wrong with it. */
  #inFile: string | UsageError;
  #policyHash: string | undefined;
  #runtime: Promise<Runtime> | undefined;
  #closed: Promise<void> | undefined;

  private constructor({ ledger, publicKey, head }: OpenLedger, file: ConfigFile, { summary, mistake }: Located) {
    super(ledger, new History(ledger, () => publicKey));
    this.directory = file.directory;
    this.ledger = ledger;
    this.payments = new Payments(ledger, this.history, () => this.runtime());
    this.work = new Work(ledger, () => this.runtime());
    this.market = new Market(ledger, this.history, file.directory);
    this.keys = new KernelKeys(ledger, this.history, file.directory);
    this.log = new ReceiptLog(ledger, this);
    this.alerts = new Alerts(ledger, () => this.file);
    this.file = file;
    // While the file has a mistake, the summary can be one from 0.1.0, which names no zone.
    this.timezone = summary.offsets?.zone ?? "UTC";
    this.#store = resolveStore(file.directory, summary.store);
    this.#inFile = mistake ?? summary.policyHash;
    this.#policyHash = head?.policyHash;
  }

  /** @internal */
  static async open(directory: string, options: ProjectOptions & Purpose): Promise<Project> {
    const { env = process.env, role, file = new ConfigFile(directory, env) } = options;
    const last = recallSummary(directory);
    const { opened, ...located } = await openLocated(file, last, role);
    const project = new Project(opened, file, located);
    try {
      if (role === "gateway") await project.#applyAtStart(located.summary.policyHash);
      else if (!opened.head) await project.#apply(file, "first_use");
      if (located.summary !== last) rememberSummary(directory, located.summary);
      return project;
    } catch (error) {
      await project.close();
      throw error;
    }
  }

  /** The kernel's current public key in hex. `keys.admitted()` also has those that signed before it. */
  get publicKey(): string {
    return this.keys.current;
  }

  /** As of when the file was last read: on opening, or by `apply`. */
  get configState(): ConfigState {
    if (this.#inFile instanceof UsageError) return { status: "invalid", error: this.#inFile };
    return { status: this.#inFile === this.#policyHash ? "applied" : "unapplied" };
  }

  /** Reads `chio.yaml` again and puts it in force for every gateway on the ledger. A bad config changes nothing. */
  async apply(): Promise<PolicyResult> {
    // Even with the same bytes, since a guard's source may have changed.
    return this.applyFile(new ConfigFile(this.directory, this.file.environment));
  }

  /** @internal */
  async applyFile(file: ConfigFile): Promise<PolicyResult> {
    const { store } = await summarize(file, recallSummary(this.directory));
    if (resolveStore(this.directory, store) !== this.#store) {
      if (this.#inFile instanceof UsageError && file.bytes.equals(this.file.bytes)) throw this.#inFile;
      throw new UsageError(`${file.path} now names another store. Close the project and open it again.`);
    }
    return this.#apply(file, "apply");
  }

  /** A handle that makes calls as an agent, in this process. */
  async agent(name: string): Promise<AgentHandle> {
    const { keyEpoch } = await this.ledger.read((view) => activeAgent(view, name));
    return new AgentHandle({ agent: name, keyEpoch }, this.ledger, await this.runtime(), this.history);
  }

  /** @internal */
  runtime(): Promise<Runtime> {
    this.#runtime ??= import("./runtime.js")
      .then(({ Runtime }) => Runtime.start(this.ledger, this.file))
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

  /** A policy that the ledger has is in force or was superseded. A new one is applied only if the gateway can serve it. */
  async #applyAtStart(hash: string): Promise<void> {
    if (hash === this.#policyHash || (await this.ledger.read(({ books }) => books.get(policies, hash)))) return;
    await (await import("./config/check-start.js")).checkStart(this.file);
    await this.#apply(this.file, "start");
  }

  async #apply(file: ConfigFile, occasion: PolicyChange["occasion"]): Promise<PolicyResult> {
    const [loaded, { checkPrices }] = await Promise.all([file.load(), import("./config/load.js")]);
    await checkPrices(loaded, file.environment);
    const { policy, policyHash: hash } = loaded;
    const document = storedFormOf(policy);
    const result = await this.ledger.commit(applyPolicy, { hash, document, agents: policy.agents, occasion });
    this.file = file;
    this.#inFile = hash;
    if (result.status !== "superseded") this.#policyHash = hash;
    return result;
  }
}
