import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { request } from "undici";
import { type SimulatedProvider, startSimulatedProvider } from "../models/simulator/index.js";
import { DEFAULT_LISTEN, type ListenAddress } from "../project/listen.js";
import { CONFIG_FILE } from "../project/paths.js";
import { type Gateway, serveUntilSignalled, startGateway } from "./serve.js";

/** At USD 10 a million output tokens, this cap is a worst case of USD 0.80. */
const OUTPUT_CAP = 80_000;
/** What the simulated model writes for each task. The three come to USD 1.35. */
const TASKS = new Map([
  ["Find the failing test", 30_000],
  ["Write a fix", 60_000],
  ["Review the fix", 45_000],
]);

function demoConfig(provider: SimulatedProvider): string {
  return `providers:
  simulated: { api: openai, url: "${provider.url}/v1" }
models:
  default: { provider: simulated, model: simulated-model, max_output_tokens: 128000, price: { input: 0, output: 10 } }
agents:
  fixer: { budget: USD 2.00 }
`;
}

export async function demo({ once, listen }: { once?: boolean; listen?: ListenAddress }): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), "chio-demo-"));
  const provider = await startSimulatedProvider({
    answer({ raw }) {
      const output = [...TASKS].find(([task]) => raw.includes(task))?.[1];
      return output === undefined ? undefined : { usage: { input: 20, output } };
    },
  });
  try {
    writeFileSync(join(directory, CONFIG_FILE), demoConfig(provider));
    // An empty environment, so that no real key can be reached.
    const gateway = await startGateway(directory, listen ?? { ...DEFAULT_LISTEN, port: 0 }, {});
    try {
      const key = await gateway.project.token("fixer");
      await runQuickstart(gateway, key);
      if (once) return;
      const stopped = serveUntilSignalled(gateway);
      console.log(invitation(gateway, key));
      await stopped;
    } finally {
      await gateway.close();
    }
  } finally {
    await provider.close();
    rmSync(directory, { recursive: true, force: true });
  }
}

async function runQuickstart({ url, project }: Gateway, key: string): Promise<void> {
  console.log(
    "The fixer has USD 2.00. Its calls go through the real gateway to a simulated provider: no money is spent.\n",
  );
  for (const task of [...TASKS.keys(), "Rewrite the module"]) {
    const { statusCode, body } = await request(`${url}/v1/chat/completions`, {
      method: "POST",
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: JSON.stringify({ model: "default", max_tokens: OUTPUT_CAP, messages: [{ role: "user", content: task }] }),
    });
    await body.dump();
    const [fixer] = (await project.status()).agents;
    const result = statusCode === 200 ? "served " : "refused";
    console.log(`  ${task.padEnd(22)} ${statusCode} ${result}  USD ${fixer?.spent} spent of ${fixer?.limit}`);
  }
  const [refusal] = await project.history.receipts({ outcome: "deny", agent: "fixer" });
  if (!refusal) throw new Error("the last call should have been refused");
  console.log(
    `\nThe last call's worst case did not fit, so the provider never saw it. Its receipt:\n\n${refusal.describe()}`,
  );
}

function invitation({ url, project }: Gateway, key: string): string {
  return `
The demo gateway is listening on ${url} until Ctrl-C. In another terminal, try:

  curl ${url}/v1/chat/completions -H "Authorization: Bearer ${key}" \\
    -d '{"model":"default","max_tokens":1000,"messages":[{"role":"user","content":"Hello"}]}'
  npx chio --project ${project.directory} status
  npx chio --project ${project.directory} receipt list`;
}
