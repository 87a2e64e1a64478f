import { onTestFinished } from "vitest";
import { openProject } from "../../src/index.js";
import { startSimulatedProvider } from "../../src/models/simulator/index.js";
import { startServer } from "../../src/server/server.js";
import { writeConfig } from "./folders.js";

export const PROVIDER_KEY = "sk-made-up-provider-key-0123456789";
export const ENV = { PROVIDER_KEY };

/** Free to read and USD 10 a million tokens to write, so a cap of 10,000 is a worst case of USD 0.10. */
const FLAT = { max_output_tokens: 128_000, price: { input: 0, output: 10 } };

/** One provider of each API at `url`, the model `flat` at OpenAI's, and the agent `fixer` with USD 2. */
export function configFor(url, { models = {}, ...rest } = {}) {
  return {
    providers: {
      openai: { api: "openai", url: `${url}/v1`, key: "${PROVIDER_KEY}" },
      anthropic: { api: "anthropic", url, key: "${PROVIDER_KEY}" },
      gemini: { api: "gemini", url, key: "${PROVIDER_KEY}" },
    },
    models: { flat: { provider: "openai", ...FLAT }, ...models },
    agents: { fixer: { budget: "USD 2.00" } },
    ...rest,
  };
}

export async function simulatedProvider(options = {}) {
  const provider = await startSimulatedProvider({ keepRequests: true, ...options });
  onTestFinished(() => provider.close());
  return provider;
}

export async function openTestProject(folder, env = ENV) {
  const project = await openProject(folder, { env });
  onTestFinished(() => project.close({ drainMs: 0 }));
  return project;
}

/** Serves a project on a free port, for as long as the test lasts. */
export async function serverOf(project, door = {}) {
  const server = await startServer(project, { host: "127.0.0.1", port: 0 }, door);
  onTestFinished(() => server.close());
  return server;
}

/** A simulated provider, a project and its HTTP server, all in this process, with a key for the first agent. */
export async function startTestGateway({ config = {}, simulator = {}, env = ENV } = {}) {
  const provider = await simulatedProvider(simulator);
  const settings = configFor(provider.url, config);
  const folder = writeConfig(settings);
  const project = await openProject(folder, { env });
  const server = await startServer(project, { host: "127.0.0.1", port: 0 });
  onTestFinished(async () => {
    await project.close({ drainMs: 0 });
    await server.close();
  });
  const key = await project.token(Object.keys(settings.agents)[0]);
  return { provider, settings, folder, project, url: server.url, key };
}

export function post({ url, key }, path, body, { headers = {}, ...init } = {}) {
  return fetch(url + path, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json", ...headers },
    body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    ...init,
  });
}

/** A chat completion with a worst case of USD 0.10, unless `fields` say otherwise. */
export function chat(gateway, fields = {}, init = {}) {
  const body = { model: "flat", max_tokens: 10_000, messages: [{ role: "user", content: "Hello" }], ...fields };
  return post(gateway, "/v1/chat/completions", body, init);
}

export async function budgetOf(project, name = "fixer") {
  return (await project.status()).agents.find((agent) => agent.name === name);
}

/** A promise that the test resolves, to hold a provider's answer back. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
