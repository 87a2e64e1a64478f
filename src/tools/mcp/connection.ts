import { setMaxListeners } from "node:events";
import { Client, type Implementation, type Progress, type Tool, type Transport } from "@modelcontextprotocol/client";
import { errorWith } from "../../core/errors.js";
import type { JsonObject } from "../../core/json.js";
import { MAX_TOOL_LOG_LENGTH, TOOL_PROBE_MS, TOOL_START_MS } from "../../core/limits.js";
import { toMoney } from "../../core/money.js";
import { Refusal } from "../../core/refusal.js";
import { printable } from "../../core/text.js";
import type { Hangup } from "../../kernel/call.js";
import { scrub } from "../secrets.js";
import type { McpAccess } from "../settings.js";
import { type Answer, answerOfFailure, sellerRefusalIn, unreachable } from "./answers.js";
import { HttpTransport, launchFailureIn, stdioTransport } from "./transports.js";

export interface Listing {
  tools: Tool[];
  instructions?: string;
}

export interface Invocation {
  name: string;
  arguments: JsonObject;
  timeoutMs: number;
  heldUnits: number;
  hangup: Hangup;
  onProgress?(progress: Progress): void;
}

/** One run of one MCP server, shared by all agents. Nothing that leaves it holds the server's secrets. */
export class Connection {
  /** A retired connection is given no more calls, and closes when those that it has are over. */
  isRetired = false;
  readonly #access: McpAccess;
  readonly #client: Client;
  readonly #transport: Transport;
  readonly #onClosed: () => void;
  readonly #breakOff = new AbortController();
  readonly #ready: Promise<void>;
  #tools = new Map<string, Tool>();
  #users = 0;
  /** Kept only until the server has started, since after that it could hold a call's arguments. */
  #startLog: string | undefined = "";
  #closed: Promise<void> | undefined;

  constructor(access: McpAccess, identity: Implementation, onClosed: () => void) {
    this.#access = access;
    this.#onClosed = onClosed;
    setMaxListeners(0, this.#breakOff.signal);
    const probe = { timeoutMs: access.url ? TOOL_START_MS : TOOL_PROBE_MS };
    // Fulfilling a request for input would send the call a second time.
    this.#client = new Client(identity, {
      versionNegotiation: { mode: "auto", probe },
      inputRequired: { autoFulfill: false },
    });
    this.#transport = access.url ? new HttpTransport(access.url, access) : this.#stdio();
    this.#ready = this.#connect();
  }

  list(): Promise<Listing> {
    return this.#use(async () => {
      try {
        await this.#readTools();
      } catch (error) {
        this.retire();
        throw new Refusal(
          "not_sent",
          `${this.#access.name} cannot list its tools: ${this.#unreachable(error).reason}.`,
        );
      }
      return scrub(
        { tools: [...this.#tools.values()], instructions: this.#client.getInstructions() },
        this.#access.secrets,
      );
    });
  }

  call(invocation: Invocation): Promise<Answer> {
    return this.#use(async () => {
      try {
        if (!this.#tools.has(invocation.name)) await this.#readTools();
      } catch (error) {
        this.retire();
        return this.#unreachable(error);
      }
      const tool = this.#tools.get(invocation.name);
      if (!tool) return { kind: "not_sent", reason: "the server has no tool of this name" };
      if (invocation.hangup.hasHappened) return { kind: "not_sent", reason: "the caller left before dispatch" };
      if (this.#closed) return { kind: "not_sent", reason: "the server had stopped" };
      const answer = await this.#send(tool, invocation);
      if (answer.kind === "answered") return { ...answer, result: scrub(answer.result, this.#access.secrets) };
      // A server that is hung, gone or has forgotten its session gets a fresh start. A busy one keeps its state.
      if (!(answer.kind === "rejected" && answer.isBusy)) this.retire();
      return answer;
    });
  }

  retire(): void {
    this.isRetired = true;
    if (this.#users === 0) void this.close();
  }

  /** Breaks off the calls in flight, and resolves once the server has stopped. */
  close(): Promise<void> {
    this.isRetired = true;
    this.#closed ??= Promise.resolve().then(async () => {
      this.#breakOff.abort();
      await this.#transport.close().catch(() => {});
      this.#onClosed();
    });
    return this.#closed;
  }

  /** A caller that leaves does not cancel the call, since only its answer can close the hold. */
  async #send(tool: Tool, { name, arguments: args, timeoutMs, heldUnits, onProgress }: Invocation): Promise<Answer> {
    const { seller } = this.#access;
    // The seller's own kernel then refuses a call that would cost more than is held here.
    const cap = seller && { _meta: { "chio/intent": { max_amount: toMoney(heldUnits) } } };
    const { outputSchema, ...toolDefinition } = tool;
    try {
      // Given the definition, the SDK never retries. A result that is paid for goes to the agent whatever its shape.
      const result = await this.#client.callTool(
        { name, arguments: args, ...cap },
        {
          toolDefinition,
          timeout: timeoutMs,
          signal: this.#breakOff.signal,
          onprogress: onProgress && ((progress) => onProgress(scrub(progress, this.#access.secrets))),
        },
      );
      return (seller && sellerRefusalIn(result)) ?? { kind: "answered", result, outputSchema };
    } catch (error) {
      const isBrokenOff = this.#breakOff.signal.aborted && this.#client.transport !== undefined;
      return isBrokenOff ? { kind: "unknown", reason: "the gateway shut down" } : answerOfFailure(error);
    }
  }

  #unreachable(error: unknown) {
    return unreachable(error, { isCommand: !this.#access.url });
  }

  async #readTools(): Promise<void> {
    await this.#ready;
    const options = { timeout: TOOL_START_MS, signal: this.#breakOff.signal, cacheMode: "refresh" } as const;
    const hasTools = this.#client.getServerCapabilities()?.tools;
    const { tools } = hasTools ? await this.#client.listTools(undefined, options) : { tools: [] };
    // A task goes on after its call has been answered, where no hold covers it.
    const direct = tools.filter((tool) => tool.execution?.taskSupport !== "required");
    this.#tools = new Map(direct.map(({ execution: _, ...tool }) => [tool.name, tool]));
  }

  async #connect(): Promise<void> {
    try {
      await this.#client.connect(this.#transport, { timeout: TOOL_START_MS, signal: this.#breakOff.signal });
      this.#client.onclose = () => void this.close();
    } catch (error) {
      const log = this.#startLog?.trim().split("\n").map(printable).join("\n  ");
      const code = launchFailureIn(log);
      if (code) throw errorWith(code);
      if (log) console.error(`chio: the tool server ${this.#access.name} did not start:\n  ${log}`);
      throw error;
    } finally {
      this.#startLog = undefined;
    }
  }

  #stdio(): Transport {
    const transport = stdioTransport(this.#access);
    transport.stderr?.on("data", (chunk: Buffer) => {
      if (this.#startLog === undefined) return;
      this.#startLog = scrub(this.#startLog + chunk, this.#access.secrets).slice(-MAX_TOOL_LOG_LENGTH);
    });
    return transport;
  }

  async #use<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#users++;
    try {
      return await work();
    } finally {
      if (--this.#users === 0 && this.isRetired) void this.close();
    }
  }
}
