import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findSecrets } from "../../../src/cli/run/secret-paths.js";
import * as limits from "../../../src/core/limits.js";
import { listener, program, untilPrinted, workplace } from "../../run/support.js";
import { temporaryFolder } from "../../support/folders.js";
import { budgetOf, openTestProject } from "../../support/gateway.js";
import { setClock } from "../../support/ledger.js";
import { atEachLimit, times } from "./boundary.js";

const path = "/usr/bin:/bin";

function filled(folder, count, suffix = "") {
  for (let n = 0; n < count; n++) writeFileSync(join(folder, `${n}${suffix}`), "made-up");
  return folder;
}

/** One folder is searched many times, since a million files take minutes to make and remove. */
function search(count) {
  const thousand = { folder: filled(temporaryFolder(), 1000), isDeep: true };
  const rest = { folder: filled(temporaryFolder(), count % 1000), isDeep: true };
  expect(findSecrets([...times(Math.floor(count / 1000), () => thousand), rest])).toEqual([]);
}

atEachLimit(() => {}, [["files searched", limits.MAX_SEARCHED_ENTRIES, search, "over 1000000 files to search"]]);

test("mounts", { timeout: 180_000 }, async () => {
  const { run, folder } = await workplace({ path });
  const secrets = limits.MAX_SANDBOX_MOUNTS;
  const readAll = () => run([], ["sh", "-c", "cat *.env 2>/dev/null | wc -c"]);
  filled(folder, secrets, ".env");
  const ownMounts = Number(/There are (\d+) paths/.exec((await readAll()).stderr)[1]) - secrets;

  for (let n = 1; n < ownMounts; n++) rmSync(join(folder, `${n}.env`));
  const refusal = expect.stringContaining("2001 paths to show or hide, and 2000 is the most");
  expect(await readAll()).toMatchObject({ code: 2, stdout: "", stderr: refusal });
  expect(await budgetOf(await openTestProject(folder))).toMatchObject({ spent: "0.00", held: "0.00" });
  rmSync(join(folder, "0.env"));
  expect(await readAll()).toMatchObject({ code: 0, stdout: "0\n" });
});

test("connections through the proxy, past which the kernel can still be reached", async () => {
  const [{ run }, host] = [await workplace({ path }), await listener()];
  const body = `
    const tunnel = () => new Promise((resolve) => require("node:http")
      .request(process.env.HTTP_PROXY, { method: "CONNECT", path: "127.0.0.1:${host.port}", agent: false })
      .on("connect", ({ statusCode }, socket) => resolve(socket.unref() && statusCode))
      .on("error", () => resolve("refused"))
      .end());
    const ends = [];
    while (ends.length <= ${limits.MAX_PROXY_CONNECTIONS}) ends.push(await tunnel());
    return [...ends, await chat()];`;
  const { stdout, stderr } = await run(["--allow-host", `127.0.0.1:${host.port}`], program(body));
  expect(JSON.parse(stdout)).toEqual([...Array(limits.MAX_PROXY_CONNECTIONS).fill(200), "refused", 200]);
  expect(host.connections).toBe(limits.MAX_PROXY_CONNECTIONS);
  expect(stderr).toContain("has 256 connections open, and further ones are refused");
});

test("the life of the agent of a run that was killed", async () => {
  const { start, folder } = await workplace({ path });
  const running = start([], ["sh", "-c", "echo ready; sleep 60"]);
  await untilPrinted(running, "ready");
  running.child.kill("SIGKILL");
  await running.exited;

  const project = await openTestProject(folder);
  const [{ name }, [delegation]] = [(await project.status()).agents[1], await project.history.receipts({ limit: 1 })];
  const delegateAfter = (seconds) => {
    setClock((delegation.timestamp + seconds) * 1000);
    return project.delegate(name, { name: `${seconds}`, budget: "USD 1" });
  };
  await delegateAfter(limits.MAX_RUN_SECONDS - 1);
  await expect(delegateAfter(limits.MAX_RUN_SECONDS)).rejects.toThrow("expired");
});
