import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { MAX_PROXY_CONNECTIONS } from "../../core/limits.js";
import { SANDBOX_PROGRAM } from "../../core/package-files.js";
import { printable } from "../../core/text.js";
import type { AllowedHost } from "../../project/config/run-hosts.js";
import { sandboxArguments, terminalFilter } from "./bubblewrap.js";
import type { Variables } from "./environment.js";
import { fileView, reservedPaths } from "./file-view.js";
import { furnishHome } from "./home.js";
import type { Orders } from "./inside.js";
import { IS_ON_TERMINAL, type Launcher, PASSED_SIGNALS } from "./launch.js";
import { reserve } from "./placeholders.js";
import { HostProxy, splice } from "./proxy.js";
import type { RunProject } from "./run-project.js";
import type { Access, Mount } from "./visible-paths.js";

export interface Sandbox {
  bubblewrap: string;
  commandLine: string[];
  opened: RunProject;
  access: Access;
  hosts: AllowedHost[];
  scratch: string;
}

/** Where the sandbox has the folder of sockets that are its only ways out. */
const DOORS = "/run/chio";
/** The sandbox has a network of its own, so these are always free. Both are below the range of passing ports. */
const GATEWAY_PORT = 24_100;
const PROXY_PORT = 24_101;
const GATEWAY_URL = `http://127.0.0.1:${GATEWAY_PORT}`;

export function confined(sandbox: Sandbox): Launcher {
  const { commandLine, hosts, scratch } = sandbox;
  const [doors, home] = [join(scratch, "doors"), join(scratch, "home")];
  mkdirSync(doors);
  copyFileSync(SANDBOX_PROGRAM, join(doors, "inside.mjs"));
  const view = { ...sandbox, command: commandLine[0] ?? "", home };
  return {
    address: { path: join(doors, String(GATEWAY_PORT)) },
    confinement: "bubblewrap",
    async launch(_url, environmentFor, signals) {
      const proxy = new HostProxy(hosts);
      const servers = new Map<number, Server>([...localForwards(hosts), [PROXY_PORT, proxy.server]]);
      const releases: (() => void)[] = [];
      try {
        for (const [port, server] of servers) releases.push(await open(server, join(doors, String(port))));
        for (const path of reservedPaths(view)) releases.push(reserve(path));
        const mounts: Mount[] = [...fileView(view), { how: "--ro-bind", from: doors, at: DOORS }];
        furnishHome(home, GATEWAY_URL, sandbox.access.write, mounts);
        const program = startSandbox(sandbox, mounts);
        const control = (program.stdio[3] as Writable).on("error", () => {});
        const orders: Orders = {
          commandLine,
          environment: { ...environmentFor(GATEWAY_URL), ...sandboxSettings() },
          forwards: [GATEWAY_PORT, ...servers.keys()].map((port) => ({ port, socket: `${DOORS}/${port}` })),
          ignoredSignals: PASSED_SIGNALS,
        };
        control.write(`${JSON.stringify(orders)}\n`);
        return await signals.passTo(program, (signal) => control.write(`${signal}\n`));
      } finally {
        for (const release of releases) release();
        const refused = printable([...proxy.refused].join(", "));
        if (refused) console.error(`chio: the program was kept from ${refused}. To allow a host, add --allow-host.`);
      }
    },
  };
}

/** Listens on a socket. Gives the way to close it and its connections, which a silent host could keep open for ever. */
async function open(server: Server, path: string): Promise<() => void> {
  const connections = new Set<Socket>();
  server.maxConnections = MAX_PROXY_CONNECTIONS;
  // The program sees only a reset.
  server.once("drop", () =>
    console.error(`chio: the program has ${MAX_PROXY_CONNECTIONS} connections open, and further ones are refused.`),
  );
  server.on("connection", (socket) => connections.add(socket.on("close", () => connections.delete(socket))));
  await once(server.listen(path), "listening");
  return () => {
    server.close();
    for (const socket of connections) socket.destroy();
  };
}

/** A listed port of this machine appears at the same port inside, for clients that use no proxy, such as a database's. */
function localForwards(hosts: AllowedHost[]): [number, Server][] {
  return hosts.flatMap(({ domain: host, port }): [number, Server][] => {
    if (port === undefined || !["localhost", "127.0.0.1"].includes(host)) return [];
    const server = createServer({ allowHalfOpen: true }, (near) =>
      splice(near, connect({ host, port, allowHalfOpen: true })),
    );
    return [[port, server]];
  });
}

function sandboxSettings(): Variables {
  const proxy = `http://127.0.0.1:${PROXY_PORT}`;
  const proxies = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, ALL_PROXY: undefined, NO_PROXY: "127.0.0.1,localhost" };
  const lowerCase = Object.entries(proxies).map(([name, value]) => [name.toLowerCase(), value]);
  return { ...proxies, ...Object.fromEntries(lowerCase), NODE_USE_ENV_PROXY: "1", HOME: homedir(), TMPDIR: "/tmp" };
}

/** The program can read bubblewrap's own variables, and anyone its arguments, so neither holds a key. */
function startSandbox({ bubblewrap, access, scratch }: Sandbox, mounts: Mount[]): ChildProcess {
  writeFileSync(join(scratch, "filter"), terminalFilter());
  const filter = openSync(join(scratch, "filter"), "r");
  const nothing = openSync("/dev/null", "r");
  const start = ["--seccomp", "4", "--chdir", String(access.write[0]?.real), process.execPath, `${DOORS}/inside.mjs`];
  // A Ctrl-C would otherwise end bubblewrap, and with it a program that meant to carry on.
  const ignoring = `trap "" ${PASSED_SIGNALS.map((signal) => signal.slice(3)).join(" ")}; exec "$@"`;
  try {
    return spawn("/bin/sh", ["-c", ignoring, "sh", bubblewrap, ...sandboxArguments(mounts), ...start], {
      env: {},
      stdio: ["inherit", "inherit", "inherit", "pipe", filter, ...inheritedSlots(5, nothing)],
      detached: !IS_ON_TERMINAL,
    });
  } finally {
    closeSync(filter);
    closeSync(nothing);
  }
}

/** A file or socket that our own parent left open would be open in the sandbox too, unless another takes its number. */
function inheritedSlots(first: number, replacement: number): (number | "ignore")[] {
  const CLOSE_ON_EXEC = 0o2000000;
  const inherited = readdirSync("/proc/self/fdinfo").filter((name) => {
    const path = join("/proc/self/fdinfo", name);
    const flags = existsSync(path) && /^flags:\s*(\d+)/m.exec(readFileSync(path, "utf8"))?.[1];
    return flags && !(Number.parseInt(flags, 8) & CLOSE_ON_EXEC);
  });
  const length = Math.max(first - 1, ...inherited.map(Number)) + 1 - first;
  return Array.from({ length }, (_, index) => (inherited.includes(String(first + index)) ? replacement : "ignore"));
}
