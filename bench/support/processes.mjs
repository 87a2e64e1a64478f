import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const START_TIMEOUT_MS = 30_000;
const START_POLL_MS = 5;

/** No real key or proxy setting reaches a program under test. Debian keeps nginx off an ordinary user's path. */
export const CLEAN_ENV = { PATH: `${process.env.PATH}:/usr/sbin`, NODE_ENV: "production" };

const servers = new Set();
process.prependListener("exit", () => {
  for (const server of servers) server.kill("SIGKILL");
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

export function requireTools() {
  if (process.platform !== "linux") throw new Error("it needs Linux, where it reads peak memory from /proc.");
  const missing = ["nginx", "wrk"].filter((tool) => spawnSync(tool, ["-v"], { env: CLEAN_ENV }).error);
  if (missing.length > 0) {
    throw new Error(
      `it needs ${missing.join(" and ")}. On Debian or Ubuntu: sudo apt-get install ${missing.join(" ")}`,
    );
  }
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** Starts a program and waits until it accepts connections on `port`. */
export async function startServer(command, args, port) {
  const spawnedAtMs = performance.now();
  const server = spawn(command, args, { env: CLEAN_ENV, stdio: ["ignore", "ignore", "inherit"] });
  servers.add(server);
  const exited = once(server, "exit").then(() => servers.delete(server));
  while (!(await accepts(port))) {
    if (!servers.has(server) || performance.now() - spawnedAtMs > START_TIMEOUT_MS) {
      throw new Error(`${command} ${args.join(" ")} did not start listening.`);
    }
    await sleep(START_POLL_MS);
  }
  return {
    url: `http://127.0.0.1:${port}`,
    spawnedAtMs,
    peakMegabytes: () => peakMegabytes(server.pid),
    async stop() {
      server.kill();
      await exited;
    },
  };
}

async function accepts(port) {
  const socket = connect(port, "127.0.0.1");
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

function peakMegabytes(pid) {
  const [, kibibytes] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"));
  return (Number(kibibytes) * 1024) / 1e6;
}
