import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { SimulatedAnswer, SimulatedRequest } from "../../models/simulator/index.js";
import type { AgentHandle } from "../../project/agent-handle.js";

/** A made-up team, whose calls give the console something to show. */

const model = (name: string, input: number, output: number) =>
  `  ${name}: { provider: simulated, max_output_tokens: 128000, price: { input: ${input}, output: ${output} } }\n`;

export const TEAM_CONFIG = {
  models: model("sim-large", 5, 25) + model("sim-medium", 3, 15) + model("sim-small", 1, 5),
  agents: `  team: { budget: USD 300, per: month, allow: [/models/*, /tools/*], guards: [{ models: [sim-*] }, { max_size: 1 MiB }] }
  coder: { parent: team, budget: USD 25, per: day }
  reviewer: { parent: team, budget: USD 40, per: week }
  researcher: { parent: team, budget: USD 26 }
  buyer: { parent: team, budget: USD 20, approve_above: USD 2 }
  support: { budget: USD 10, per: day, per_call: USD 0.50 }
`,
  tools: `tools:
  datasets: { prices: { buy: USD 4.50 }, record_arguments: true }
`,
};

export interface Job {
  model: string;
  /** The output cap, which sets the hold. */
  cap: number;
  /** How long the simulated model takes. */
  thinkingMs?: number;
  losesReply?: boolean;
}

export const ROUTINE: [agent: string, job: Job][] = [
  ["coder", { model: "sim-large", cap: 64_000 }],
  ["support", { model: "sim-small", cap: 48_000 }],
  ["coder", { model: "sim-medium", cap: 64_000 }],
  ["reviewer", { model: "sim-medium", cap: 80_000 }],
  ["researcher", { model: "sim-large", cap: 56_000 }],
];

const MARK = "chio-demo-job";

/** Whether it is served or refused, the receipt is all that the demo wants of it. */
export async function work(agent: AgentHandle, { model, cap, thinkingMs = 0, losesReply }: Job): Promise<void> {
  const content = `${MARK} ${thinkingMs} ${losesReply ? "lost" : randomUUID()}`;
  const reply = await agent.fetch("http://localhost/v1/chat/completions", {
    method: "POST",
    body: JSON.stringify({ model, max_tokens: cap, messages: [{ role: "user", content }] }),
  });
  await reply.arrayBuffer();
}

export async function answerTeam({ raw, outputCap = 0 }: SimulatedRequest): Promise<SimulatedAnswer | undefined> {
  const thinkingMs = new RegExp(`${MARK} (\\d{1,4}) `).exec(raw.toString())?.[1];
  if (thinkingMs === undefined) return undefined;
  if (thinkingMs !== "0") await sleep(Number(thinkingMs));
  // Whole thousands, and no input, keep the amounts short enough to read at a glance.
  const thousands = Math.ceil(((outputCap / 1000) * (0.1 + 0.35 * Math.random())) / 2) * 2;
  return { usage: { input: 0, output: Math.min(outputCap, thousands * 1000) } };
}

export function dropsReply({ raw }: SimulatedRequest, response: ServerResponse): boolean {
  const isLost = raw.includes(`${MARK} 0 lost`);
  if (isLost) response.destroy();
  return isLost;
}
