import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, startServer } from "../support/processes.mjs";
import { WORKSPACE } from "../support/workspace.mjs";

const VERSION = "1.15.2";
const FOLDER = join(WORKSPACE, `portkey-${VERSION}`);
const SERVER = join(FOLDER, "node_modules/@portkey-ai/gateway/build/start-server.js");
const LOOPBACK_ONLY = new URL("loopback-only.mjs", import.meta.url).href;

export const portkey = {
  name: "Portkey",
  async start(providerUrl) {
    if (!existsSync(join(FOLDER, "package-lock.json"))) install();
    const port = await freePort();
    const args = ["--import", LOOPBACK_ONLY, SERVER, `--port=${port}`, "--headless"];
    const headers = {
      authorization: "Bearer made-up-key",
      "x-portkey-provider": "openai",
      "x-portkey-custom-host": `${providerUrl}/v1`,
    };
    return { ...(await startServer(process.execPath, args, port)), headers };
  },
};

function install() {
  console.error(`Installing Portkey ${VERSION} in ${FOLDER}`);
  // Portkey's streaming fails with the later versions of this adapter that its own range admits.
  const manifest = { dependencies: { "@portkey-ai/gateway": VERSION }, overrides: { "@hono/node-server": "1.13.8" } };
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, "package.json"), JSON.stringify(manifest));
  execFileSync("npm", ["install", "--ignore-scripts", "--prefix", FOLDER], { stdio: ["ignore", "ignore", "inherit"] });
}
