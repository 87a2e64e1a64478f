import { existsSync, lstatSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { UsageError } from "../../core/errors.js";
import { isWithin } from "../../core/file-paths.js";
import { MAX_SANDBOX_MOUNTS } from "../../core/limits.js";
import { PACKAGE_ROOT } from "../../core/package-files.js";
import { CONFIG_FILE, STATE_FOLDER } from "../../project/paths.js";
import { outsideLedgerFiles } from "../../project/store/ledger-files.js";
import { type RunProject, runsFolder } from "./run-project.js";
import { findSecrets } from "./secret-paths.js";
import {
  type Access,
  homeFolder,
  type Mount,
  mountsOf,
  type Place,
  packagesAround,
  softwareFor,
  systemMounts,
} from "./visible-paths.js";

/** Where tools that are installed for every user keep their settings. */
const SHARED_SETTINGS = ["/usr/etc", "/usr/local/etc"];
const RESERVED_NAMES = [CONFIG_FILE, STATE_FOLDER, ".env", ".env.local", ".envrc"];
const OUR_PACKAGE = fileURLToPath(PACKAGE_ROOT);

export interface ViewRequest {
  opened: RunProject;
  access: Access;
  command: string;
  /** The run's private folder. */
  scratch: string;
  /** What the program gets in place of the operator's home folder. */
  home: string;
}

/** The paths that the program must not create, whether or not they exist. */
export function reservedPaths({ opened, access }: ViewRequest): string[] {
  const writable = access.write.map(({ real }) => real);
  const folders = new Set([String(writable[0]), realpathSync(opened.project.directory)]);
  const names = [...folders].flatMap((folder) => RESERVED_NAMES.map((name) => join(folder, name)));
  return names.filter((path) => writable.some((folder) => isWithin(folder, path)));
}

/** All that the program sees of the file system: what it is shown, less what is hidden or made read-only in that. */
export function fileView(request: ViewRequest): Mount[] {
  const { shown, searched } = shownTo(request);
  const isWritable = (path: string) => holderOf(path, shown)?.how === "--bind";
  refuseUnguardable(request, isWritable);

  const hidden = outermost(pathsToHide(request, findSecrets(searched)).filter((path) => holderOf(path, shown)));
  const fixed = outermost(trustedCode(request).filter((path) => isWritable(path) && !isUnderAny(hidden, path)));
  // A mount point cannot be renamed, so no folder above a guarded path can be swapped for another.
  const pinned = [...new Set([...hidden, ...fixed].flatMap(ancestorsOf))].filter(
    (path) => isWritable(path) && holderOf(path, shown)?.at !== path && !isUnderAny(fixed, path),
  );
  const mounts = [
    ...shown,
    ...pinned.map((at): Mount => ({ how: "--bind", from: at, at })),
    ...fixed.map((at): Mount => ({ how: "--ro-bind", from: at, at })),
    ...hidden.map((at) => cover(at, shown, request.scratch)),
  ];
  if (mounts.length <= MAX_SANDBOX_MOUNTS) return mounts;
  throw new UsageError(
    `There are ${mounts.length} paths to show or hide, and ${MAX_SANDBOX_MOUNTS} is the most. Run in a smaller folder.`,
  );
}

/** The innermost mount through which the program would see a path of this machine. */
function holderOf(path: string, shown: Mount[]): Mount | undefined {
  const holders = shown.filter(({ from, at }) => from === at && isWithin(at, path));
  return holders.sort((a, b) => a.at.length - b.at.length).at(-1);
}

/** A folder that the operator shows by name, such as ~/.aws, is theirs to show. The kernel's own files never are. */
function pathsToHide({ opened, access, scratch }: ViewRequest, secrets: string[]): string[] {
  const named = placesOf(access).map(({ real }) => real);
  const own = realPaths([...policyFiles(opened).filter((path) => !packagesAround(path)), runsFolder(), scratch]);
  const exposed = named.find((path) => isUnderAny(own, path));
  if (exposed) throw new UsageError(`${exposed} belongs to the kernel, so no program may see it.`);
  return [...own, ...realPaths([...secrets, ...SHARED_SETTINGS]).filter((path) => !named.includes(path))];
}

function shownTo({ opened, access, command, home }: ViewRequest) {
  const named = placesOf(access).map(({ real }) => real);
  const system = named.find((path) => /^\/(?:(?:proc|sys|dev)(?:\/|$)|run$|$)/.test(path));
  if (system) throw new UsageError(`A program that sees ${system} is not confined. Run it in a folder of its own.`);
  const software = softwareFor(command, access.write);
  const mounts = systemMounts();
  mounts.push(...mountsOf({ read: [...software, ...access.read], write: access.write }, mounts));
  const isHomeShown = homedir() === "/" || mounts.some(({ at }) => isWithin(at, resolve(homedir())));
  const nearby = [opened.project.directory, homeFolder(), ...software.map(({ real }) => real)];
  return {
    shown: isHomeShown ? mounts : [{ how: "--bind", from: home, at: resolve(homedir()) } satisfies Mount, ...mounts],
    searched: [
      ...named.map((folder) => ({ folder, isDeep: true })),
      ...realPaths(nearby)
        .filter((folder) => mounts.some(({ at }) => isWithin(at, folder)))
        .map((folder) => ({ folder, isDeep: false })),
    ],
  };
}

/** An empty folder or an unreadable file in a path's place. What is shown from inside a hidden folder stays. */
function cover(at: string, shown: Mount[], scratch: string): Mount {
  if (!statSync(at).isDirectory()) return { how: "--ro-bind", from: "/dev/null", at };
  const from = join(scratch, "covers", at);
  mkdirSync(from, { recursive: true });
  const isNeeded = shown.some((mount) => mount.at !== at && isWithin(at, mount.at));
  return { how: isNeeded ? "--bind" : "--ro-bind", from, at };
}

function policyFiles(opened: RunProject): string[] {
  const { programs = [], sources = {} } = opened.policy.guards ?? {};
  const paths = [CONFIG_FILE, STATE_FOLDER, ...programs.map(({ file }) => file), ...Object.keys(sources)];
  const directory = realpathSync(opened.project.directory);
  return [...paths.map((path) => resolve(directory, path)), ...outsideLedgerFiles(opened.project.directory)];
}

/** Code that later runs outside the sandbox without anyone asking for it: ours, guards' packages, and git's hooks. */
function trustedCode({ opened, access }: ViewRequest): string[] {
  const ours = packagesAround(OUR_PACKAGE) ?? ["dist", "node_modules"].map((name) => join(OUR_PACKAGE, name));
  const git = access.write.flatMap(({ real }) => ["config", "hooks"].map((name) => join(real, ".git", name)));
  const packages = policyFiles(opened).flatMap((path) => packagesAround(path) ?? []);
  return realPaths([ours, process.execPath, git, packages].flat());
}

function refuseUnguardable({ opened, access }: ViewRequest, isWritable: (path: string) => boolean): void {
  // SQLite would play back a journal that the program left there.
  const ledger = realPaths(outsideLedgerFiles(opened.project.directory)).find(isWritable);
  if (ledger)
    throw new UsageError(`The program could write beside the ledger ${ledger}. Keep that in ${STATE_FOLDER}/.`);
  // Nothing can be mounted over a link itself, so the program could choose what the next run obeys or shows.
  const link = [...policyFiles(opened), ...placesOf(access).map(({ named }) => named)]
    .flatMap((path) => [path, ...ancestorsOf(path)])
    .find(
      (step) => lstatSync(step, { throwIfNoEntry: false })?.isSymbolicLink() && isWritable(realpathSync(dirname(step))),
    );
  if (link) throw new UsageError(`The program could replace the symbolic link ${link}. Use what it leads to instead.`);
}

function placesOf({ read, write }: Access): Place[] {
  return [...read, ...write];
}

function isUnderAny(folders: string[], path: string): boolean {
  return folders.some((folder) => isWithin(folder, path));
}

function realPaths(paths: string[]): string[] {
  return paths.filter(existsSync).map((path) => realpathSync(path));
}

function outermost(paths: string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => !ancestorsOf(path).some((folder) => all.has(folder)));
}

function ancestorsOf(path: string): string[] {
  return path === dirname(path) ? [] : [dirname(path), ...ancestorsOf(dirname(path))];
}
