import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { openProject } from "chio-spend";
import { CLEAN_ENV } from "../support/processes.mjs";
import { figure, printTable, range } from "../support/report.mjs";
import { interleave, median } from "../support/rounds.mjs";
import { scratchFolder } from "../support/workspace.mjs";

const CLI = fileURLToPath(new URL("../../dist/command/chio.cjs", import.meta.url));
const RUNS_A_ROUND = 5;
const AGENTS = ["coder", "reviewer", "researcher"];
const CALLS_AN_AGENT = 300;

const CONFIG = `
timezone: Europe/Berlin
providers:
  openai: { api: openai, key: "\${OPENAI_API_KEY}" }
tools:
  own: { prices: { "*": USD 0.01 } }
agents:
  team: { budget: USD 1000, per: month, allow: [/models/*, /tools/*] }
${AGENTS.map((name) => `  ${name}: { parent: team, budget: USD 100, per: day }`).join("\n")}
`;

export const commands = {
  title: "everyday commands, beside Node's own start-up",
  async run({ rounds }) {
    const [used, unused] = [await projectAfter(CALLS_AN_AGENT), await projectAfter(0)];
    const chio = (line, cwd = used.folder, name = `chio ${line}`) => ({ name, args: [CLI, ...line.split(" ")], cwd });
    const subjects = [
      { name: "node -e 0", args: ["-e", "0"] },
      ...["--version", "--help", "status", "hold list", "approval list", "receipt list"].map((line) => chio(line)),
      chio(`receipt explain ${used.receiptId}`, used.folder, "chio receipt explain ID"),
      ...["report spend", "key", "token coder", "topup coder --amount $1"].map((line) => chio(line)),
      // These two work out windows in the config's time zone.
      chio("status", unused.folder, "chio status, before a period's first call"),
      chio("report spend --by day"),
      // These need the config's parser or the price catalogue.
      ...["apply", "price gpt-4o"].map((line) => chio(line)),
    ];
    // The first run of each leaves the bytecode that later ones use.
    subjects.forEach(time);
    const times = await interleave(subjects, rounds * RUNS_A_ROUND, time);
    printTable(
      subjects.map(({ name }, index) => ({
        Command: name,
        ms: figure(median(times[index])),
        Range: range(times[index]),
        "÷ Node": figure(median(times[index]) / median(times[0]), 2),
      })),
    );
  },
};

async function projectAfter(callsAnAgent) {
  const folder = scratchFolder("commands");
  writeFileSync(join(folder, "chio.yaml"), CONFIG);
  const project = await openProject(folder, { env: { OPENAI_API_KEY: "made-up-key" } });
  for (const name of AGENTS) {
    const agent = await project.agent(name);
    await Promise.all(Array.from({ length: callsAnAgent }, () => agent.spend("/tools/own/echo", () => null)));
  }
  const [newest] = await project.history.receipts({ limit: 1 });
  await project.close();
  return { folder, receiptId: newest.id };
}

function time({ args, cwd }) {
  const startMs = performance.now();
  execFileSync(process.execPath, args, { cwd, env: CLEAN_ENV, stdio: "pipe" });
  return performance.now() - startMs;
}
