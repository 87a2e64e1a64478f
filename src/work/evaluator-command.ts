import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf } from "../core/errors.js";
import type { Content, Verdict } from "./documents.js";

export interface Evaluation {
  command: string[];
  timeoutMs: number;
  directory: string;
  /** The gateway's own. The command is given only `INHERITED` of it. */
  environment: Readonly<Record<string, string | undefined>>;
  input: Content;
  output: Content;
  signal: AbortSignal;
}

/** `problem` holds nothing that the command printed, since that may quote the work. */
export type Answer = { decision: Verdict["decision"] } | { problem: string };

const INHERITED = ["PATH", "LANG", "TZ"];
const DECISIONS = new Map<string, Verdict["decision"]>([
  ["accept", "accepted"],
  ["reject", "rejected"],
]);
/** Only the last line counts, and a line that decides is far shorter than this. */
const KEPT_CHARACTERS = 256;

/**
 * Runs an evaluator with the output on standard input and the input on descriptor 3. It decides by exiting 0
 * after a last line of `accept` or `reject`. An exit status alone would not tell a rejection from a crash.
 */
export async function runEvaluator(evaluation: Evaluation): Promise<Answer> {
  const files: FileHandle[] = [];
  try {
    for (const content of [evaluation.output, evaluation.input]) files.push(await namelessFile(content));
    const [program = "", ...args] = evaluation.command;
    const child = spawn(program, args, {
      cwd: evaluation.directory,
      env: Object.fromEntries(INHERITED.map((name) => [name, evaluation.environment[name]])),
      stdio: [files[0]?.fd, "pipe", "ignore", files[1]?.fd],
      detached: true,
    });
    return await answerOf(child, evaluation);
  } catch (error) {
    return { problem: `it could not be started (${codeOf(error) ?? "unknown error"})` };
  } finally {
    await Promise.all(files.map((file) => file.close()));
  }
}

async function answerOf(child: ChildProcess, { timeoutMs, signal }: Evaluation): Promise<Answer> {
  let tail = "";
  child.stdout?.setEncoding("utf8").on("data", (text: string) => {
    tail += text;
    // The mark keeps the end of a long line from passing for a line of its own.
    if (tail.length > KEPT_CHARACTERS) tail = `…${tail.slice(-KEPT_CHARACTERS)}`;
  });
  // What it left running would otherwise keep its standard output open.
  child.once("exit", () => killGroup(child));
  const ended = new AbortController();
  const timer = setTimeout(() => ended.abort(`it gave no answer within ${timeoutMs / 1000}s`), timeoutMs);
  const onStop = () => ended.abort("the gateway stopped first");
  signal.addEventListener("abort", onStop);
  if (signal.aborted) onStop();
  try {
    const [status, killedBy] = await once(child, "close", { signal: ended.signal });
    if (status !== 0) return { problem: `it ended with ${killedBy ?? `status ${status}`}` };
    const decision = DECISIONS.get(tail.trimEnd().split("\n").at(-1)?.trim().toLowerCase() ?? "");
    return decision ? { decision } : { problem: "its last line was neither accept nor reject" };
  } catch (error) {
    if (!ended.signal.aborted) throw error;
    killGroup(child);
    child.stdout?.destroy();
    return { problem: ended.signal.reason };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onStop);
  }
}

function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid !== undefined) process.kill(-pid, "SIGKILL");
  } catch {
    // The whole group has already ended.
  }
}

/** It loses its name before it gets any content, so not even a crash leaves the work in a folder. */
async function namelessFile(content: Content): Promise<FileHandle> {
  const path = join(tmpdir(), `chio-${randomUUID()}`);
  const writer = await open(path, "wx", 0o600);
  try {
    const reader = await open(path, "r").finally(() => unlink(path));
    await writer.writeFile(content).catch(async (error) => {
      await reader.close();
      throw error;
    });
    return reader;
  } finally {
    await writer.close();
  }
}
