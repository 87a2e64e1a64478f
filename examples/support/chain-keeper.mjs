// Runs a program until standard input closes, which happens however the owner ends, kill -9 included.
import { spawn } from "node:child_process";

const [command, ...args] = process.argv.slice(2);
const child = spawn(command, args, { stdio: ["ignore", "inherit", "inherit"] });
child.on("exit", () => process.exit());
process.stdin.on("close", () => child.kill("SIGKILL")).resume();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill("SIGKILL"));
