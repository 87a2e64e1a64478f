import { setMaxListeners } from "node:events";
import {
  type FetchLike,
  INTERNAL_ERROR,
  isJSONRPCRequest,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Agent, fetch, type RequestInit } from "undici";
import { MAX_REPLY_BYTES, PROVIDER_CONNECT_MS } from "../../core/limits.js";
import { partnerFetch } from "../../grants/partners/client.js";
import type { McpAccess } from "../settings.js";
import { withinLimits } from "./reply-limits.js";

/** Marks the error that stands in for an answer which never came. */
export const LOST_REPLY = "chio/lost-reply";

/**
 * Runs a server in a process group of its own, which the SDK's transport cannot ask for. A Ctrl-C meant for the gateway
 * would otherwise end the server's calls unanswered. SIGTERM stops the whole group, before the SDK kills this launcher.
 */
const IN_OWN_GROUP = `
const [program, ...args] = process.argv.slice(1);
const server = require("node:child_process").spawn(program, args, { stdio: "inherit", detached: true });
const send = (signal) => { try { process.kill(-server.pid, signal); } catch {} };
for (const signal of ["SIGINT", "SIGHUP"]) process.on(signal, () => {});
process.on("SIGTERM", () => { send("SIGTERM"); setTimeout(send, 800, "SIGKILL"); });
server.on("error", (error) => { console.error("cannot launch:", error.code); process.exit(127); });
server.on("exit", (code) => process.exit(code ?? 1));`;

/** The code with which the launcher says that the command could not be run. */
export function launchFailureIn(log = ""): string | undefined {
  return /^cannot launch: (\w+)$/.exec(log)?.[1];
}

/** The server inherits only what the SDK counts as harmless, such as PATH and HOME, and gets its own `env`. */
export function stdioTransport({ command: commandLine = [], env, directory: cwd }: McpAccess) {
  const launcher = process.platform === "win32" ? [] : [process.execPath, "-e", IN_OWN_GROUP, "--"];
  const [command = "", ...args] = [...launcher, ...commandLine];
  return new StdioClientTransport({ command, args, env, cwd, stderr: "pipe", maxBufferSize: MAX_REPLY_BYTES });
}

/** The SDK follows no redirect to another origin, so the headers go to this URL's host alone. */
export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #agent: Agent;

  constructor(url: string, { headers, seller }: Pick<McpAccess, "headers" | "seller">) {
    // Each call has its own time-out, which Node's fetch would cut to five minutes.
    const dispatcher = new Agent({ connect: { timeout: PROVIDER_CONNECT_MS }, headersTimeout: 0, bodyTimeout: 0 });
    const send = async (target: string | URL, init: RequestInit) =>
      withinLimits((await fetch(target, { ...init, dispatcher })) as Response);
    const plain = send as unknown as FetchLike;
    const authorized = seller ? partnerFetch(seller, plain) : plain;
    super(new URL(url), {
      requestInit: { headers },
      fetch(target, init) {
        // Requests share the transport's signal, and fetch listens to it for each until that is collected as garbage.
        if (init?.signal) setMaxListeners(Number.POSITIVE_INFINITY, init.signal);
        return authorized(target, init);
      },
    });
    this.#agent = dispatcher;
  }

  /** The SDK would wait out the time-out on a stream that ends unanswered. It ignores a second answer. */
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const onRequestStreamEnd = () => {
      options?.onRequestStreamEnd?.();
      const error = { code: INTERNAL_ERROR, message: "the reply broke off", data: LOST_REPLY };
      this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  override async close(): Promise<void> {
    await super.close();
    await this.#agent.destroy();
  }
}
