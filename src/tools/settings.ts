import type { Holder } from "../grants/partners/client.js";

/** How to reach an MCP server: by a command or by a URL. With neither, the caller runs the tool. */
export interface Address {
  command?: string[];
  env?: Record<string, string>;
  url?: string;
  headers?: Record<string, string>;
}

/** One entry under `tools` in the config. */
export interface ToolSettings extends Address {
  /** Units a call, by the tool's name or `*`. */
  prices: Record<string, number>;
  /** In milliseconds. */
  timeout?: number;
  record_arguments?: boolean;
  /** Its tools are those that an operator has activated from listings, which are the ones in `prices`. */
  market?: boolean;
  /** The kernel key that those listings pin. */
  sellerKey?: string;
}

/** An address with its secrets filled in, which only this process has. */
export interface McpAccess extends Address {
  name: string;
  /** Where the command runs. */
  directory: string;
  /** Every spelling of what the agent must not see. */
  secrets: string[];
  /** Set if the server is behind another kernel's gateway, where this one is a partner. */
  seller?: Holder & { url: string };
}

export interface ToolServer {
  settings: ToolSettings;
  /** Absent if the caller runs the tool. Text says why this process cannot reach the server. */
  access?: McpAccess | string;
}

/** The tool servers of one version of the policy, by name. */
export type ToolPolicy = ReadonlyMap<string, ToolServer>;

/** A seller may well list tools that the operator has not activated. */
export function isCallable({ market, prices }: ToolSettings, tool: string): boolean {
  return !market || Object.hasOwn(prices, tool);
}

export function priceOf({ prices }: ToolSettings, tool: string): number | undefined {
  return Object.hasOwn(prices, tool) ? prices[tool] : prices["*"];
}
