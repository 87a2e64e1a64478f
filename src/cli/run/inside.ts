/**
 * The first program inside the sandbox. It joins loopback ports to the sockets that lead out, then runs the user's
 * program. Nothing else of ours is in there, so it imports only Node's modules. Nothing depends on its honesty.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer, Socket } from "node:net";
import { constants } from "node:os";
import { createInterface } from "node:readline";

/** The first line on descriptor 3. Each later line is a signal for the program. */
export interface Orders {
  commandLine: string[];
  environment: Record<string, string | undefined>;
  forwards: { port: number; socket: string }[];
  /** A terminal sends these to the whole process group, and it is the program that must decide on them. */
  ignoredSignals: readonly NodeJS.Signals[];
}

const lines = createInterface(new Socket({ fd: 3 }))[Symbol.asyncIterator]();
const { commandLine, environment, forwards, ignoredSignals }: Orders = JSON.parse((await lines.next()).value);
for (const signal of ignoredSignals) process.on(signal, () => {});

for (const { port, socket } of forwards) {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    const far = connect({ path: socket, allowHalfOpen: true });
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
}

const [command = "", ...args] = commandLine;
const program = spawn(command, args, { env: environment, stdio: "inherit" });
program.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
program.on("error", () => {
  console.error(`chio: ${command} cannot start in the sandbox. If it needs other files, add them with --read.`);
  process.exit(127);
});
for await (const signal of lines) program.kill(signal as NodeJS.Signals);
