import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";

const node = process.env.CHIO_CONSUMER_NODE ?? process.execPath;
// `npm run` puts the checkout's own tools on the path, and a consumer has none of them.
const systemPath = process.env.PATH.split(delimiter).filter((entry) => !entry.endsWith(join("node_modules", ".bin")));
const PATH = [dirname(node), ...systemPath].join(delimiter);

/** Gives the standard output of a command, and puts all its output in the error if it fails. */
export async function run(command, args, options = {}) {
  const { stdout } = await promisify(execFile)(command, args, options).catch((error) => {
    throw new Error(error.message + error.stdout);
  });
  return stdout.trim();
}

/** Somebody else's project, outside the checkout, on the Node that CHIO_CONSUMER_NODE names or else on this one. */
export class Consumer {
  readonly folder = mkdtempSync(join(tmpdir(), "chio-consumer-"));
  readonly #bin = join(this.folder, "node_modules/.bin/chio");

  constructor() {
    const allowScripts = { "better-sqlite3": true };
    this.write("package.json", JSON.stringify({ private: true, type: "module", allowScripts }));
  }

  /** Only npm gets our environment, which tells it how to reach a registry. */
  install(...specs) {
    return run("npm", ["install", "--engine-strict", ...specs], { cwd: this.folder, env: { ...process.env, PATH } });
  }

  node(...args) {
    return run(node, args, { cwd: this.folder, env: { PATH } });
  }

  chio(args, env = {}) {
    return run(this.#bin, args, { cwd: this.folder, env: { PATH, ...env } });
  }

  /** Runs a gateway until the test ends, and gives its URL. */
  async serve(args, env) {
    const gateway = spawn(this.#bin, ["serve", "--listen", "127.0.0.1:0", ...args], {
      env: { PATH, ...env },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const exited = once(gateway, "exit");
    onTestFinished(async () => {
      gateway.kill();
      await exited;
    });
    for await (const line of createInterface(gateway.stdout)) {
      const url = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (url) return url;
    }
    throw new Error("chio serve ended before it listened.");
  }

  write(path, text) {
    writeFileSync(join(this.folder, path), text);
  }

  readJson(path) {
    return JSON.parse(readFileSync(join(this.folder, path), "utf8"));
  }

  remove() {
    rmSync(this.folder, { recursive: true });
  }
}
