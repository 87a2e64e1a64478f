import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { listener, program, untilPrinted, workplace } from "../run/support.js";
import { CLI } from "../support/cli.js";
import { writeFiles } from "../support/folders.js";
import { openTestProject, PROVIDER_KEY } from "../support/gateway.js";

const path = "/usr/bin:/bin";
const SECRET = "made-up-secret";
const ATTEMPT = "const attempt = (action) => { try { action(); return true } catch { return false } };";

beforeAll(() => void execFileSync("bwrap", ["--version"], { env: { PATH: path } }));

test("a confined program reaches the kernel, and not a second listener", async () => {
  const [{ run, folder }, other] = [await workplace({ path }), await listener()];
  const body = `return [await chat(), await fetch("http://127.0.0.1:${other.port}").then(() => "reached", () => "blocked")]`;
  const { stdout, stderr } = await run([], program(body));
  expect(stderr).not.toContain("unconfined");
  expect([JSON.parse(stdout), other.connections]).toEqual([[200, "blocked"], 0]);
  expect(JSON.parse((await run(["--unconfined"], program(body))).stdout)).toEqual([200, "reached"]);

  const receipts = await (await openTestProject(folder)).history.receipts({ outcome: "allow" });
  expect(receipts.map(({ metadata }) => metadata.confinement)).toEqual(["unconfined", "bubblewrap"]);
});

test("the official SDKs need no settings, and the operator's guards hold", async () => {
  const { run, folder, provider } = await workplace({ path, config: { guards: { file: "guard.ts" } } });
  const packages = fileURLToPath(new URL("../../node_modules", import.meta.url));
  symlinkSync(packages, join(folder, "node_modules"));
  writeFiles(folder, {
    "guard.ts": 'export default ({ tool }) => tool !== "gpt-5";',
    "main.mjs": `import Anthropic from "@anthropic-ai/sdk";
      import { GoogleGenAI } from "@google/genai";
      import OpenAI from "openai";
      const ask = (model) => ({ model, max_tokens: 100, messages: [{ role: "user", content: "Hello" }] });
      await new OpenAI().chat.completions.create(ask("flat"));
      await new Anthropic().messages.stream(ask("claude-haiku-4-5")).finalMessage();
      await new GoogleGenAI({}).models.generateContent({ model: "gemini-2.5-flash", contents: "Hello" });
      await new OpenAI().chat.completions.create(ask("gpt-5")).catch(({ code }) => console.log(code));`,
  });
  expect(await run(["--read", packages], [process.execPath, "main.mjs"])).toMatchObject({ code: 0, stdout: "guard\n" });
  expect(provider.requests).toHaveLength(3);
});

test("it reaches the hosts that the config and the flags list, and no others", async () => {
  const [inConfig, inFlag, unlisted] = [await listener(), await listener(), await listener()];
  const { run } = await workplace({ path, config: { run: { hosts: `127.0.0.1:${inConfig.port}` } } });
  const script = `for port in ${inConfig.port} ${inFlag.port} ${unlisted.port}; do
    for way in "--noproxy 127.0.0.1" "--noproxy none" "--noproxy none --proxytunnel"; do
      curl -sf $way http://127.0.0.1:$port || printf blocked; printf " "
    done; done`;
  const { stdout, stderr } = await run(["--allow-host", `127.0.0.1:${inFlag.port}`], ["sh", "-c", script]);
  expect(stdout).toBe("reached ".repeat(6) + "blocked ".repeat(3));
  expect(unlisted.connections).toBe(0);
  expect(stderr).toContain(`kept from 127.0.0.1:${unlisted.port}`);
});

test("it reads its working folder, and no key or secret", async () => {
  const { run, folder, home } = await workplace({ path, config: { guards: { file: "guards/a.ts" } } });
  const hidden = [".env", ".env.production", "app/.env", "app/chio.yaml", "../.ssh/id", "../notes", "../common/.env"];
  const shown = ["main.js", ".env.example", "../common/data"];
  writeFiles(folder, Object.fromEntries([...hidden, ...shown].map((name) => [name, SECRET])));
  writeFiles(folder, { "guards/a.ts": 'export { default } from "./b.js"', "guards/b.ts": "export default () => true" });
  symlinkSync(join(home, "notes"), join(folder, "link"));
  const ours = ["chio.yaml", ".chio/kernel.key", ".chio/ledger.db", "guards/a.ts", "guards/b.ts", "link"];
  const body = `${ATTEMPT}
    const processes = fs.readdirSync("/proc").filter(Number);
    let variables = "";
    for (const id of processes) attempt(() => (variables += fs.readFileSync("/proc/" + id + "/environ")));
    return { variables, read: ${JSON.stringify([...hidden, ...ours, ...shown])}.filter((name) => attempt(() => fs.readFileSync(name))) };`;
  const { stdout } = await run(["--read", "~/common"], program(body), { env: { AWS_SECRET_ACCESS_KEY: SECRET } });
  const { read, variables } = JSON.parse(stdout);
  expect(read).toEqual(shown);
  expect(variables).toContain("CHIO_KEY=");
  for (const secret of [SECRET, PROVIDER_KEY]) expect(variables).not.toContain(secret);
});

test("it cannot change its own policy", async () => {
  const { run, folder } = await workplace({ path, config: { guards: { file: "policy/guards/a.ts" } } });
  writeFiles(folder, {
    "policy/guards/a.ts": "export default () => true",
    ".git/hooks/pre-commit": "",
    ".env": SECRET,
  });
  const config = readFileSync(join(folder, "chio.yaml"), "utf8");
  const files = ["chio.yaml", "policy/guards/a.ts", ".chio/kernel.key", ".env", ".env.local", ".git/hooks/pre-commit"];
  const body = `${ATTEMPT}
    const files = ${JSON.stringify([...files, "mine"])};
    return [
      files.filter((name) => attempt(() => fs.writeFileSync(name, "changed"))),
      [...files, "policy/guards", "policy", ".chio", ".git"].filter((name) => attempt(() => fs.renameSync(name, name + "2"))),
      /CapEff:\\s*(\\w+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1],
    ];`;
  expect(JSON.parse((await run([], program(body))).stdout)).toEqual([["mine"], ["mine"], "0000000000000000"]);
  expect(readFileSync(join(folder, "chio.yaml"), "utf8")).toBe(config);
  expect(readdirSync(folder).sort()).toEqual([".chio", ".env", ".git", "chio.yaml", "mine2", "policy"]);
});

test("a policy behind a link that the program could replace is refused", async () => {
  const { run, folder, home } = await workplace({ path });
  renameSync(join(folder, "chio.yaml"), join(home, "real.yaml"));
  symlinkSync(join(home, "real.yaml"), join(folder, "chio.yaml"));
  expect(await run([], ["true"])).toMatchObject({ code: 2, stderr: expect.stringContaining("symbolic link") });
});

test("a link that one run leaves in its folder shows nothing to the next", async () => {
  const { run, folder, home } = await workplace({ path });
  writeFiles(home, { "private/notes": SECRET });
  mkdirSync(join(folder, "venv"));
  symlinkSync(join(home, "private"), join(folder, "venv/lib"));
  const env = { PATH: `${folder}/venv/bin:${path}` };
  expect(await run([], ["cat", "venv/lib/notes"], { env })).toMatchObject({ code: 1, stdout: "" });
  expect(await run(["--read", "venv/lib"], ["cat", "venv/lib/notes"])).toMatchObject({ code: 2, stdout: "" });
});

test("with no config it cannot create one, even after a run beside it has ended", async () => {
  const { start, folder } = await workplace({ path, config: null });
  const body = `${ATTEMPT}
    const alive = setTimeout(() => {}, 30000);
    await new Promise((resolve) => { process.once("SIGINT", resolve); console.log("ready") });
    clearTimeout(alive);
    return ["chio.yaml", ".env", ".chio/kernel.key", "mine"].filter((name) => attempt(() => fs.writeFileSync(name, "")));`;
  const runs = [];
  for (const _ of [1, 2]) {
    runs.push(start(["--budget", "USD 1"], program(body)));
    await untilPrinted(runs.at(-1), "ready");
  }
  for (const { child, exited } of runs) {
    child.kill("SIGINT");
    expect(await exited).toMatchObject({ code: 0, stdout: 'ready\n["mine"]\n' });
  }
  expect(readdirSync(folder)).toEqual(["mine"]);
});

test("in the home folder, it sees neither settings nor its own ledger", async () => {
  const { run, folder } = await workplace({ path, config: null });
  writeFiles(folder, { ".config/tool/token": SECRET, notes: "" });
  const { stdout } = await run(["--budget", "USD 1"], ["find", ".", "-type", "f"], { env: { HOME: folder } });
  expect([stdout, existsSync(join(folder, ".local/state/chio/runs"))]).toEqual(["./notes\n", true]);
});

test("it gets no file that chio's parent left open", async () => {
  const { folder, home, env } = await workplace({ path });
  writeFiles(home, { notes: SECRET });
  const read = (flag) => {
    const command = `exec ${process.execPath} ${CLI} run ${flag} -- bash -c 'cat <&40' 40<../notes`;
    return execFileSync("bash", ["-c", command], {
      cwd: folder,
      env,
      encoding: "utf8",
      stdio: ["ignore", "pipe", "pipe"],
    });
  };
  expect([read(""), read("--unconfined")]).toEqual(["", SECRET]);
});

test("it can commit its work, under the operator's name", async () => {
  const { run, folder, home, env } = await workplace({ path });
  writeFiles(home, { ".gitconfig": `[user]\nname = Ada\nemail = ada@example.test\n[github]\ntoken = ${SECRET}\n` });
  writeFiles(folder, { "main.js": "", "app/.env": SECRET });
  execFileSync("git", ["init", "-q"], { cwd: folder, env });
  const script = "git add -A && git commit -qm Work && git show --name-only --format=%an; git config github.token";
  expect((await run([], ["sh", "-c", script])).stdout).toBe("Ada\n\nmain.js\n");
});

test("it ends when chio is killed", async () => {
  const running = (await workplace({ path })).start([], ["sh", "-c", "echo ready; sleep 60"]);
  await untilPrinted(running, "ready");
  running.child.kill("SIGKILL");
  // The output closes only once every process that holds it has gone.
  expect((await running.exited).signal).toBe("SIGKILL");
});

test.each(["", "--unconfined"])("a terminal and one Ctrl-C pass through %s", async (flag) => {
  const { folder, env } = await workplace({ path });
  const source = `let count = 0;
    process.on("SIGINT", () => count++ || setTimeout(() => process.exit(40 + count), 300));
    require("node:fs").openSync("/dev/tty");
    console.log("terminal", process.stdin.isTTY + "!");
    setTimeout(() => {}, 30000);`;
  writeFiles(folder, { "main.cjs": source });
  const command = `exec ${process.execPath} ${CLI} run ${flag} -- ${process.execPath} main.cjs`;
  const child = spawn("script", ["-qec", command, "/dev/null"], { cwd: folder, env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "" };
  child.stdout.on("data", (text) => (output.stdout += text));
  const exited = once(child, "close").then(([code]) => ({ code, stderr: output.stdout }));
  await untilPrinted({ child, output, exited }, "terminal true!");
  child.stdin.write("\x03");
  expect(await exited).toMatchObject({ code: 41, stderr: expect.stringContaining("spent USD 0.00") });
});

test("it cannot type into the terminal", async () => {
  const { run } = await workplace({ path });
  // On a file, a request that reaches the system fails with ENOTTY (25), and one that is filtered with EPERM (1).
  const script =
    'open(F, "/dev/null"); for (0x5412, 0x541c, 0x5413) { my $c = "x" x 8; ioctl(F, $_, $c); print $! + 0, " " }';
  expect((await run([], ["perl", "-e", script])).stdout).toBe("1 1 25 ");
});
