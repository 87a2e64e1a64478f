import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { afterAll, beforeAll, onTestFinished, vi } from "vitest";
import { openPostgresStore } from "../../src/ledger/postgres/store.js";

export const PASSWORD = "made-up-5ecret-password";
const DEBIAN_HOME = "/usr/lib/postgresql";
export const PATIENCE = { timeout: 30_000, interval: 50 };

function program(name) {
  if (process.env.POSTGRES_BIN) return join(process.env.POSTGRES_BIN, name);
  if (!existsSync(DEBIAN_HOME)) throw new Error("These tests need PostgreSQL: apt-get install postgresql");
  return join(DEBIAN_HOME, String(Math.max(...readdirSync(DEBIAN_HOME).map(Number))), "bin", name);
}

/** PostgreSQL refuses to run as root. */
function account() {
  const idOf = (flag) => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }));
  return process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : {};
}

async function listenOnLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export function urlOf(database, ...servers) {
  return `postgres://chio:${PASSWORD}@${servers.map(({ port }) => `127.0.0.1:${port}`)}/${database}`;
}

export async function openTestStore(url) {
  const store = await openPostgresStore(url);
  onTestFinished(() => store.close());
  return store;
}

/** A throw-away server on a port of its own. Gateways log in as `chio`, who is no superuser. */
class Cluster {
  folder = mkdtempSync(join(tmpdir(), "chio-postgres-"));
  data = join(this.folder, "data");
  #options = { ...account(), cwd: this.folder, env: { PGPASSWORD: PASSWORD } };
  #databases = 0;
  #server;
  #exited;

  async create(primary) {
    if (this.#options.uid) chownSync(this.folder, this.#options.uid, this.#options.gid);
    const probe = createServer();
    this.port = await listenOnLoopback(probe);
    await once(probe.close(), "close");
    if (primary) await this.run("pg_basebackup", "-D", this.data, "-RN", "-c", "fast", "-d", primary.adminUrl());
    else await this.#initialise();
    await this.start();
    if (!primary) await this.sql(`CREATE ROLE chio LOGIN PASSWORD '${PASSWORD}' IN ROLE pg_read_all_stats`);
  }

  async #initialise() {
    const passwordFile = join(this.folder, "password");
    writeFileSync(passwordFile, PASSWORD, { mode: 0o644 });
    const login = ["-U", "admin", "-A", "scram-sha-256", "--pwfile", passwordFile];
    await this.run("initdb", "-D", this.data, "--no-sync", "--no-locale", "-E", "UTF8", ...login);
    const settings = "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nshared_buffers = 32MB\n";
    appendFileSync(join(this.data, "postgresql.conf"), `${settings}wal_retrieve_retry_interval = 100ms\n`);
  }

  run(name, ...args) {
    return promisify(execFile)(program(name), args, this.#options);
  }

  async start() {
    const args = ["-D", this.data, "-p", String(this.port)];
    this.#server = spawn(program("postgres"), args, { ...this.#options, stdio: "ignore" });
    this.#exited = once(this.#server, "exit");
    await vi.waitFor(() => this.sql("SELECT"), PATIENCE);
  }

  /** Every process quits at once, with no checkpoint, so the next start is a crash recovery. */
  async crash() {
    this.#server?.kill("SIGQUIT");
    await this.#exited;
  }

  async remove() {
    await this.crash();
    rmSync(this.folder, { recursive: true, force: true });
  }

  adminUrl(database = "postgres") {
    return urlOf(database, this).replace("chio:", "admin:");
  }

  async sql(text, database = "postgres") {
    const client = new pg.Client(this.adminUrl(database)).on("error", () => {});
    try {
      await client.connect();
      return (await client.query(text)).rows;
    } finally {
      await client.end();
    }
  }

  async configure(name, value) {
    await this.sql(`ALTER SYSTEM SET ${name} = '${value}'`);
    await this.sql("SELECT pg_reload_conf()");
    await vi.waitUntil(async () => (await this.sql(`SHOW ${name}`))[0][name] === value, PATIENCE);
  }

  async newDatabase(options = "") {
    const name = `ledger${++this.#databases}`;
    await this.sql(`CREATE DATABASE ${name} OWNER chio ${options}`);
    return { name, url: urlOf(name, this), sql: (text) => this.sql(text, name) };
  }

  async awaitStandby(count = 1) {
    const standbys = () =>
      this.sql("SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'");
    await vi.waitUntil(async () => (await standbys()).length === count, PATIENCE);
  }
}

/** A cluster for one test: a new one, or a standby of `primary`. */
export async function startCluster(primary) {
  const cluster = new Cluster();
  onTestFinished(() => cluster.remove());
  await cluster.create(primary);
  return cluster;
}

/** A cluster for all the tests of a file. */
export function sharedCluster() {
  const cluster = new Cluster();
  beforeAll(() => cluster.create());
  afterAll(() => cluster.remove());
  return cluster;
}

export async function startReplicatedPair() {
  const primary = await startCluster();
  const { name } = await primary.newDatabase();
  const standby = await startCluster(primary);
  await primary.configure("synchronous_standby_names", "*");
  await primary.awaitStandby();
  return { primary, standby, name, url: urlOf(name, primary, standby) };
}

/**
 * A line to a cluster that a test can break. `fault` sees each chunk that a client sends. It may answer
 * "lose the answer", "lose the request", or a number of bytes after which to fall silent.
 */
export async function startProxy(cluster) {
  const sockets = [];
  const proxy = { fault: (_chunk) => undefined };
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: cluster.port, host: "127.0.0.1", noDelay: true });
    let isSilent = false;
    for (const socket of [client, upstream]) {
      sockets.push(socket);
      socket.on("error", () => {}).on("close", () => isSilent || [client, upstream].map((end) => end.destroy()));
    }
    upstream.on("data", (chunk) => isSilent || client.write(chunk));
    client.on("data", (chunk) => {
      if (isSilent) return;
      const fault = proxy.fault(chunk);
      if (fault === "lose the request") return client.destroy();
      isSilent = fault !== undefined;
      if (fault === "lose the answer") upstream.end(chunk).on("close", () => client.destroy());
      else upstream.write(chunk.subarray(0, fault));
    });
  });
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return Object.assign(proxy, { port: await listenOnLoopback(server) });
}
