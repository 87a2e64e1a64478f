import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { HttpTransport } from "../../src/tools/mcp/transports.js";
import { writeConfig } from "../support/folders.js";
import { budgetOf, gate, PROVIDER_KEY } from "../support/gateway.js";
import {
  FILESYSTEM,
  httpToolServer,
  isRunning,
  NICKEL,
  storedText,
  TEST_SERVER,
  TOOL_SECRET,
  textOf,
  toolGateway,
} from "./fixtures.js";

async function start(settings, terms = {}) {
  const gateway = await toolGateway({ it: { prices: NICKEL, ...settings } }, terms);
  const fixer = await gateway.project.agent("fixer");
  const call = (tool, args = {}, options = {}) => fixer.callTool(`/tools/it/${tool}`, args, options);
  const text = async (tool) => textOf((await call(tool)).result);
  return { ...gateway, call, text, budget: () => budgetOf(gateway.project) };
}

const eventually = (read) => expect.poll(read, { timeout: 15_000 });

describe("a server over stdio", () => {
  it("inherits none of the gateway's open files, such as the ledger", async () => {
    expect(await (await start({ command: TEST_SERVER })).text("openFiles")).toBe("0");
  });

  it("that dies mid-call keeps the hold, and is restarted", async () => {
    const { call, text, budget, project } = await start({ command: TEST_SERVER });
    const first = await text("pid");
    const { code, data } = await call("die").catch((error) => error);
    expect(code).toBe("outcome_unknown");
    expect((await project.history.receipt(data.receiptId)).decision.verdict).toBe("incomplete");
    expect(await text("pid")).not.toBe(first);
    expect(await budget()).toMatchObject({ spent: "0.10", held: "0.05" });
  });

  it("that times out keeps the hold, and is stopped", async () => {
    const { call, budget, folder } = await start({ command: TEST_SERVER, timeout: "50ms" });
    await expect(call("hang")).rejects.toThrow("did not answer in time");
    const pids = readFileSync(join(folder, "pids"), "utf8").match(/\d+/g).map(Number);
    await eventually(() => pids.filter(isRunning)).toEqual([]);
    expect(await budget()).toMatchObject({ spent: "0.00", held: "0.05" });
  });

  it("that cannot start costs nothing, and tells only the operator why", async () => {
    const log = vi.spyOn(console, "error").mockImplementation(() => {});
    const command = [process.execPath, "-e", "console.error('bad key', process.env.KEY)"];
    const broken = await start({ command, env: { KEY: "${TOOL_SECRET}" } });
    const missing = await start({ command: ["no-such-program-for-chio"] });
    await expect(broken.call("echo")).rejects.toMatchObject({ code: "not_sent" });
    await expect(missing.call("echo")).rejects.toThrow("the server's command was not found");
    expect(log.mock.calls).toEqual([["chio: the tool server it did not start:\n  bad key [redacted]"]]);
    log.mockRestore();
    expect(await broken.budget()).toMatchObject({ spent: "0.00", held: "0.00" });
  });

  it("has its secrets kept from the agent and the store, wherever the config puts them", async () => {
    const command = [...TEST_SERVER, "--token", "literal-one", "pg://me:literal-two@db/x", "--db=${TOOL_SECRET}"];
    const { text, folder } = await start({ command, env: { API_KEY: "literal-three", AUTH_MODE: "refused" } });
    expect(await text("argv")).toBe("--token [redacted] pg://me:[redacted]@db/x --db=[redacted]");
    expect(await text("fail")).toContain("The key [redacted] was refused.");
    expect(storedText(folder)).not.toMatch(/literal-|made-up-tool/);
  });

  it("is outside the gateway's process group, which a terminal's Ctrl-C reaches", async () => {
    const { text } = await start({ command: TEST_SERVER });
    expect(isRunning(-Number(await text("pid")))).toBe(true);
  });

  it("opens none of the kernel's files for an agent, and shows it no provider's key", async () => {
    const { call, folder, project } = await start({ command: [...FILESYSTEM, "."] });
    symlinkSync(".chio/kernel.key", join(folder, "link"));
    const [key, config] = [join(folder, ".chio/kernel.key"), join(folder, "chio.yaml")];
    for (const path of [key, config, "chio.yaml", "a/../.CHIO", "link", `file://${folder}/%2Echio/ledger.db`]) {
      await expect(call("read_text_file", { path })).rejects.toMatchObject({ code: "guard" });
    }
    await expect(call("move_file", { source: ".env", destination: config })).rejects.toThrow("kernel_files");
    expect((await budgetOf(project)).spent).toBe("0.00");

    writeFileSync(join(folder, ".env"), `KEY=${PROVIDER_KEY}`);
    expect(textOf((await call("read_text_file", { path: ".env" })).result)).toBe("KEY=[redacted]");
  });

  it("follows an applied config, and stops at shutdown with its calls unknown", async () => {
    const { call, text, project, settings, folder, budget } = await start({ command: TEST_SERVER });
    const apply = (it) => writeConfig({ ...settings, tools: { it } }, folder) && project.apply();
    const first = Number(await text("pid"));
    await apply({ command: TEST_SERVER, prices: { "*": "USD 0.20" } });
    expect(Number(await text("pid"))).toBe(first);
    expect((await budget()).spent).toBe("0.25");

    await apply({ command: TEST_SERVER, env: { MODE: "new" }, prices: NICKEL });
    const second = Number(await text("pid"));
    await eventually(() => [isRunning(first), isRunning(second)]).toEqual([false, true]);

    let hung;
    await new Promise((onProgress) => (hung = call("hang", {}, { onProgress }).catch((error) => error)));
    await project.close({ drainMs: 0 });
    expect((await hung).message).toContain("the gateway shut down");
    await eventually(() => isRunning(second)).toBe(false);
  });
});

describe("a server over HTTP", () => {
  it("gets the operator's headers and query, which are not stored", async () => {
    const server = await httpToolServer();
    const { call, folder } = await start({
      url: `${server.url}?apiKey=literal-one`,
      headers: { Authorization: "Bearer ${TOOL_SECRET}" },
    });
    const { result } = await call("echo", { a: TOOL_SECRET, "literal-one": 1 });
    expect(textOf(result)).toBe('{"a":"[redacted]","[redacted]":1}');
    expect(server.calls).toMatchObject([
      { url: "/mcp?apiKey=literal-one", headers: { authorization: `Bearer ${TOOL_SECRET}` } },
    ]);
    expect(storedText(folder)).not.toMatch(/literal-|made-up-tool/);
  });

  it("takes thousands of messages between two collections of garbage, with no warning of a leak", async () => {
    const warn = vi.spyOn(process, "emitWarning");
    const transport = new HttpTransport((await httpToolServer()).url, {});
    await transport.start();
    const sent = Array.from({ length: 1600 }, () => transport.send({ jsonrpc: "2.0", method: "notifications/x" }));
    const ended = Promise.allSettled(sent);
    await setImmediate();
    await transport.close();
    await ended;
    expect(warn).not.toHaveBeenCalled();
    warn.mockRestore();
  });

  const stream = { "content-type": "text/event-stream" };
  it.each([
    ["drops the connection", (response) => response.destroy(), "outcome_unknown", "0.05"],
    [
      "ends its stream unanswered",
      (response) => response.writeHead(200, stream).end(": bye\n\n"),
      "outcome_unknown",
      "0.05",
    ],
    ["answers 500", (response) => response.writeHead(500).end(), "outcome_unknown", "0.05"],
    ["answers 429", (response) => response.writeHead(429).end(), "not_sent", "0.00"],
  ])("that %s is called once, and works again afterwards", async (_name, intercept, code, held) => {
    const server = Object.assign(await httpToolServer(), { intercept });
    const { call, text, budget } = await start({ url: server.url });
    await expect(call("echo")).rejects.toMatchObject({ code });
    expect(server.calls).toHaveLength(1);
    expect(await budget()).toMatchObject({ spent: "0.00", held });
    server.intercept = undefined;
    expect(await text("echo")).toBe("{}");
  });

  it("finishes its other calls when one of them fails", async () => {
    const [begun, finish] = [gate(), gate()];
    const server = await httpToolServer({ slow: () => begun.open() ?? finish.opened });
    const { call, budget } = await start({ url: server.url });
    const slow = call("slow");
    await begun.opened;
    server.intercept = (response) => response.destroy();
    await expect(call("echo")).rejects.toMatchObject({ code: "outcome_unknown" });
    finish.open({ content: [] });
    await slow;
    expect(await budget()).toMatchObject({ spent: "0.05", held: "0.05" });
  });

  it("that has gone, or has no such tool, costs nothing", async () => {
    const server = await httpToolServer();
    const { call, budget } = await start({ url: server.url });
    await call("echo");
    await expect(call("made_up")).rejects.toThrow("has no tool of this name");
    await server.close();
    await expect(call("echo")).rejects.toThrow("could not be reached (ECONNREFUSED)");
    await expect(call("echo")).rejects.toMatchObject({ code: "not_sent" });
    expect(await budget()).toMatchObject({ spent: "0.05", held: "0.00" });
  });

  it("with no price is charged at the per-call cap, or refused", async () => {
    const { url } = await httpToolServer();
    const capped = await start({ url, prices: {} }, { per_call: "USD 0.30" });
    await capped.call("echo");
    expect((await capped.budget()).spent).toBe("0.30");
    const uncapped = await start({ url, prices: {} });
    for (const tool of ["echo", "constructor"])
      await expect(uncapped.call(tool)).rejects.toMatchObject({ code: "unpriced" });
  });

  it("never runs more calls than the budget covers", async () => {
    const server = await httpToolServer();
    const { call, budget } = await start({ url: server.url }, { budget: "USD 0.50" });
    await Promise.allSettled(Array.from({ length: 30 }, () => call("echo")));
    expect(server.calls).toHaveLength(10);
    expect(await budget()).toMatchObject({ spent: "0.50", held: "0.00" });
  });

  it("has its arguments recorded only on request, and up to a size", async () => {
    const { url } = await httpToolServer();
    const { call } = await start({ url, record_arguments: true });
    expect((await call("echo", { q: "x" })).receipt).toMatchObject({
      redaction_mode: "none",
      action: { parameters: { q: "x" } },
    });
    expect((await call("echo", { q: "x".repeat(70_000) })).receipt.redaction_mode).toBe("redacted");
  });
});
