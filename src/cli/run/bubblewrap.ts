import { spawnSync } from "node:child_process";
import { printable } from "../../core/text.js";
import { findInstalled, type Mount, type Place, systemMounts } from "./visible-paths.js";

/** The numbers of `ioctl` and of its architecture, as seccomp reports them. */
const IOCTL: Partial<Record<NodeJS.Architecture, { architecture: number; call: number }>> = {
  x64: { architecture: 0xc000003e, call: 16 },
  arm64: { architecture: 0xc00000b7, call: 29 },
};

/** A bubblewrap that works here, or why there is none. */
export function findBubblewrap(writable: Place[]): { path: string } | { problem: string } {
  if (process.platform !== "linux" || !IOCTL[process.arch])
    return { problem: "confinement needs Linux on x64 or arm64" };
  const path = findInstalled("bwrap", writable);
  if (!path) return { problem: "bubblewrap is not installed" };
  const trial = spawnSync(path, [...sandboxArguments(systemMounts()), "/bin/sh", "-c", ":"], {
    env: {},
    encoding: "utf8",
  });
  if (trial.status === 0) return { path };
  return { problem: `bubblewrap does not work here (${printable(trial.error?.message ?? trial.stderr.trim())})` };
}

/** Each mount comes after those that it lies in. Of two at one path, the later covers the earlier. */
export function sandboxArguments(mounts: Mount[]): string[] {
  const depthOf = ({ at }: Mount) => at.split("/").length;
  return [
    // Root would otherwise keep the power to undo the mounts, and to write the kernel's settings.
    ...["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"],
    ...["--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev", "--tmpfs", "/tmp"],
    ...mounts.toSorted((a, b) => depthOf(a) - depthOf(b)).flatMap(({ how, from, at }) => [how, from, at]),
  ];
}

/**
 * A seccomp program that refuses the two `ioctl` requests that type into a terminal. The program keeps the operator's
 * terminal, and could otherwise leave a command there for their shell. It also refuses other architectures' calls,
 * which have other numbers.
 */
export function terminalFilter(): Buffer {
  const { architecture = 0, call = 0 } = IOCTL[process.arch] ?? {};
  const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
  const [CALL_FIELD, ARCHITECTURE_FIELD, REQUEST_FIELD] = [0, 4, 24];
  const [FIRST_X32_CALL, TIOCSTI, TIOCLINUX] = [0x40000000, 0x5412, 0x541c];
  const [ALLOW, FAIL_WITH_EPERM] = [0x7fff0000, 0x00050001];
  const steps: [operation: number, skipIfTrue: number, skipIfFalse: number, operand: number][] = [
    [LOAD, 0, 0, ARCHITECTURE_FIELD],
    [IF_EQUAL, 0, 7, architecture],
    [LOAD, 0, 0, CALL_FIELD],
    [IF_AT_LEAST, 5, 0, FIRST_X32_CALL],
    [IF_EQUAL, 0, 3, call],
    [LOAD, 0, 0, REQUEST_FIELD],
    [IF_EQUAL, 2, 0, TIOCSTI],
    [IF_EQUAL, 1, 0, TIOCLINUX],
    [RETURN, 0, 0, ALLOW],
    [RETURN, 0, 0, FAIL_WITH_EPERM],
  ];
  const words = steps.flatMap(([operation, ifTrue, ifFalse, operand]) => [
    operation | (ifTrue << 16) | (ifFalse << 24),
    operand,
  ]);
  return Buffer.from(Uint32Array.from(words).buffer);
}
