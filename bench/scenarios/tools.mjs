import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { openProject } from "chio-spend";
import { request } from "undici";
import { CLEAN_ENV, freePort, startServer } from "../support/processes.mjs";
import { figure, printTable, range } from "../support/report.mjs";
import { interleave, median } from "../support/rounds.mjs";
import { scratchFolder } from "../support/workspace.mjs";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const CLI = pathOf("../../dist/command/chio.cjs");
const EVERYTHING = [pathOf("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js"), "stdio"];
const ARGUMENTS = { message: "x".repeat(1000) };
const CONCURRENCIES = [1, 32];
const CENT = { units: 1, currency: "USD" };

const CONFIG = `
tools:
  everything: { command: ${JSON.stringify([process.execPath, ...EVERYTHING])}, prices: { "*": USD 0.01 } }
  own: { prices: { "*": USD 0.01 } }
agents:
  team: { budget: USD 1000000, per: month, allow: [/tools/*] }
  worker: { parent: team, budget: USD 1000000 }
`;

/** The SDK's requests share one signal, and at this rate Node would print a warning for each. */
const fetchWithoutSignal = (url, init) => fetch(url, { ...init, signal: undefined });

export const mcp = scenario(
  "server-everything's echo through the gateway, beside a direct client",
  async (project, stops) => {
    const url = new URL(`${await serve(project, stops)}/mcp/everything`);
    const requestInit = { headers: { authorization: `Bearer ${await project.token("worker")}` } };
    const options = { requestInit, fetch: fetchWithoutSignal };
    const through = (mode) => echoOver(new StreamableHTTPClientTransport(url, options), mode, stops);
    const direct = new StdioClientTransport({ command: process.execPath, args: EVERYTHING, stderr: "ignore" });
    return [
      { name: "chio, revision 2025-11-25", call: await through("legacy") },
      { name: "chio, revision 2026-07-28", call: await through({ pin: "2026-07-28" }) },
      { name: "direct, over stdio", call: await echoOver(direct, "legacy", stops), isFree: true },
    ];
  },
);

export const evaluate = scenario("evaluate plus reconcile over HTTP", async (project, stops) => {
  const url = await serve(project, stops);
  const [key, token] = [await project.token("worker"), await project.toolToken("own")];
  let count = 0;
  const call = async () => {
    const asked = { tool_server: "own", tool_name: "echo", parameters: ARGUMENTS, request_id: String(count++) };
    const { execution_nonce } = await post(`${url}/v1/evaluate`, key, asked, "authorized");
    await post(
      `${url}/v1/reconcile`,
      token,
      { execution_nonce, arguments: ARGUMENTS, realized_cost: CENT },
      "reconciled",
    );
  };
  return [{ name: "evaluate plus reconcile", call }];
});

export const library = scenario("calls in process, with no server", async (project) => {
  const worker = await project.agent("worker");
  return [
    {
      name: "spend, around no work",
      call: () => worker.spend("/tools/own/echo", () => null, { arguments: ARGUMENTS }),
    },
    {
      name: "callTool",
      call: async () => checkEcho((await worker.callTool("/tools/everything/echo", ARGUMENTS)).result),
    },
  ];
});

/** `prepare` gives the paths to time, and adds to `stops` whatever ends what it has started. */
function scenario(title, prepare) {
  async function run(settings) {
    const folder = scratchFolder("tools");
    writeFileSync(join(folder, "chio.yaml"), CONFIG);
    const project = await openProject(folder, { env: CLEAN_ENV });
    const stops = [() => project.close()];
    try {
      const paths = (await prepare(project, stops)).map((path) => ({ ...path, calls: 0 }));
      const rows = await measure(paths, settings);
      await audit(project, paths);
      printTable(rows);
    } finally {
      for (const stop of stops.reverse()) await stop();
    }
  }
  return { title, run };
}

async function measure(paths, { rounds, seconds, warmup }) {
  for (const path of paths) await drive(path, CONCURRENCIES.at(-1), warmup);
  const rows = [];
  for (const concurrency of CONCURRENCIES) {
    const turns = await interleave(paths, rounds, (path) => drive(path, concurrency, seconds));
    for (const [index, { name }] of paths.entries()) {
      const all = (member) => turns[index].map((turn) => turn[member]);
      rows.push({
        Path: name,
        "At once": figure(concurrency),
        "Calls/s": figure(median(all("rate"))),
        Range: range(all("rate")),
        "p50 ms": figure(median(all("p50Ms")), 2),
        "p99 ms": figure(median(all("p99Ms")), 2),
      });
    }
  }
  return rows;
}

async function drive(path, concurrency, seconds) {
  const times = [];
  const startMs = performance.now();
  const caller = async () => {
    for (let nowMs = startMs; nowMs < startMs + seconds * 1000; nowMs = performance.now()) {
      await path.call();
      times.push(performance.now() - nowMs);
    }
  };
  await Promise.all(Array.from({ length: concurrency }, caller));
  const rate = (times.length * 1000) / (performance.now() - startMs);
  path.calls += times.length;
  times.sort((a, b) => a - b);
  return { rate, p50Ms: median(times), p99Ms: times[Math.floor(times.length * 0.99)] };
}

/** A rate counts only if every call was charged its cent. */
async function audit(project, paths) {
  const calls = paths.reduce((sum, path) => sum + (path.isFree ? 0 : path.calls), 0);
  const { spent, held } = (await project.status()).agents.find(({ name }) => name === "team");
  if (Math.round(Number(spent) * 100) !== calls || Number(held) !== 0) {
    throw new Error(`chio answered ${calls} calls at a cent each, and has ${spent} spent and ${held} held.`);
  }
}

async function serve({ directory }, stops) {
  const port = await freePort();
  const server = await startServer(
    process.execPath,
    [CLI, "serve", "--listen", String(port), "--project", directory],
    port,
  );
  stops.push(server.stop);
  return server.url;
}

async function echoOver(transport, mode, stops) {
  const client = new Client({ name: "bench", version: "1" }, { versionNegotiation: { mode } });
  stops.push(() => client.close());
  await client.connect(transport);
  return async () => checkEcho(await client.callTool({ name: "echo", arguments: ARGUMENTS }));
}

function checkEcho({ content: [{ text }] }) {
  if (text !== `Echo: ${ARGUMENTS.message}`) throw new Error(`a tool call gave: ${text}`);
}

async function post(url, key, body, expectedStatus) {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  const answer = await (await request(url, { method: "POST", headers, body: JSON.stringify(body) })).body.json();
  if (answer.status !== expectedStatus) throw new Error(`${url} gave: ${answer.error?.message}`);
  return answer;
}
