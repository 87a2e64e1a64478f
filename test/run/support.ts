import { once } from "node:events";
import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { spawnChio } from "../support/cli.js";
import { temporaryFolder, writeConfig } from "../support/folders.js";
import { configFor, PROVIDER_KEY, simulatedProvider } from "../support/gateway.js";
import { httpServer } from "../support/http.js";

/** Defines `chat()` in a program: a call that holds USD 0.10, and gives its status. */
const CHAT = `
const fs = require("node:fs");
const chat = (model = "flat") => fetch(process.env.OPENAI_BASE_URL + "/chat/completions", {
  method: "POST",
  headers: { authorization: "Bearer " + process.env.OPENAI_API_KEY },
  body: JSON.stringify({ model, max_tokens: 10000, messages: [{ role: "user", content: "Hello" }] }),
}).then(async (reply) => (await reply.text(), reply.status));`;

/** A command line that prints as JSON what the body of an async function returns. */
export function program(body) {
  return [process.execPath, "-e", `${CHAT}\n(async () => { ${body} })().then((it) => console.log(JSON.stringify(it)))`];
}

/** A made-up home, with a working folder in it. With `config: null`, that has no `chio.yaml`. */
export async function workplace({ config = {}, path = "/made-up" } = {}) {
  const provider = await simulatedProvider();
  const home = realpathSync(temporaryFolder());
  const folder = join(home, "work");
  mkdirSync(folder);
  if (config) writeConfig(configFor(provider.url, config), folder);
  const keys = config ? { PROVIDER_KEY } : { OPENAI_API_KEY: PROVIDER_KEY, OPENAI_BASE_URL: `${provider.url}/v1` };
  const env = { HOME: home, PATH: path, TMPDIR: temporaryFolder(), ...keys };
  const start = (flags, commandLine, more = {}) =>
    spawnChio(folder, ["run", ...flags, "--", ...commandLine], { ...more, env: { ...env, ...more.env } });
  return { provider, home, folder, env, start, run: (...args) => start(...args).exited };
}

export async function untilPrinted({ child, output, exited }, text) {
  while (!output.stdout.includes(text)) {
    const ended = await Promise.race([once(child.stdout, "data").then(() => undefined), exited]);
    if (ended && !output.stdout.includes(text)) throw new Error(`the run ended early: ${ended.stderr}`);
  }
}

/** A loopback server that counts who reached it. */
export async function listener() {
  const { server, port } = await httpServer((_request, response) => response.end("reached"));
  const seen = { port, connections: 0 };
  server.on("connection", () => seen.connections++);
  return seen;
}
