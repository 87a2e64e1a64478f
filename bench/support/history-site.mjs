import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { request } from "undici";
import { castOf, copyOfHistory, historyConfig } from "./history.mjs";
import { addDealings, dealingsAmong, withDealings } from "./history-dealings.mjs";
import { CLEAN_ENV, freePort, startServer } from "./processes.mjs";

export const CLI = fileURLToPath(new URL("../../dist/command/chio.cjs", import.meta.url));

/** A copy of a history, with the ways in that a user has. */
export class Site {
  tally = { answered: 0, abandoned: 0 };
  name = "chio";

  constructor(calls, agentCount, providerUrl) {
    this.folder = copyOfHistory(calls, agentCount);
    this.cast = castOf(agentCount);
    this.dealings = dealingsAmong(calls);
    this.config = historyConfig(agentCount, providerUrl);
    this.writeConfig(this.config);
  }

  writeConfig(text) {
    writeFileSync(join(this.folder, "chio.yaml"), text);
  }

  async moveTo(postgresUrl) {
    await this.chio(["store", "copy", postgresUrl]);
    this.config = `store: ${postgresUrl}\n${this.config}`;
    this.writeConfig(this.config);
  }

  async startGateway(port) {
    const args = [CLI, "serve", "--listen", `127.0.0.1:${port}`, "--project", this.folder];
    const gateway = await startServer(process.execPath, args, port);
    await (await request(`${gateway.url}/healthz`)).body.dump();
    return gateway;
  }

  async serve() {
    const answerTo = async (line) => (await this.chio(line.split(" "))).trim();
    const port = await freePort();
    const keys = { kernelKey: await answerTo("key"), buyerKey: await answerTo("market key") };
    this.config = withDealings(this.config, this.dealings, { url: `http://127.0.0.1:${port}`, ...keys });
    this.writeConfig(this.config);
    await this.chio(["apply"]);
    Object.assign(this, await this.startGateway(port));
    await addDealings(this.folder, this.dealings);
    this.controlToken = await answerTo("token --control");
    this.headers = { authorization: `Bearer ${await answerTo(`token ${this.cast.members[0]}`)}` };
  }

  /** A request as the operator. One with a body is a POST. */
  async ask(path, body, headers = { authorization: `Bearer ${this.controlToken}` }) {
    const posted = body && { method: "POST", body: JSON.stringify(body) };
    const reply = await request(this.url + path, {
      ...posted,
      headers: { ...headers, "content-type": "application/json" },
    });
    const text = await reply.body.text();
    if (reply.statusCode !== 200) throw new Error(`${path} gave ${reply.statusCode}: ${text.slice(0, 300)}`);
    return text;
  }

  /** Runs a command to its end, or until `signal`, and gives its output unless `onOutput` takes it. */
  async chio(args, { signal, stdout = "pipe", onSpawn, onOutput } = {}) {
    const options = { cwd: this.folder, env: CLEAN_ENV, stdio: ["ignore", stdout, "pipe"] };
    const child = spawn(process.execPath, [CLI, ...args], options);
    const [output, errors] = [[], []];
    onSpawn?.(child.pid);
    signal?.addEventListener("abort", () => child.kill());
    child.stdout?.on("data", onOutput ?? ((chunk) => output.push(chunk)));
    child.stderr.on("data", (chunk) => errors.push(chunk));
    const [code] = await once(child, "close");
    const text = Buffer.concat(output).toString();
    if (code === 0 || signal?.aborted) return text;
    throw new Error(`chio ${args.join(" ")} exited with ${code}. ${errors.join("")}${text.slice(-1000)}`);
  }
}
