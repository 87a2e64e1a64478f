import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../../core/errors.js";
import { isWithin } from "../../core/file-paths.js";
import { findProgram, searchPath } from "./launch.js";

export interface Mount {
  how: "--bind" | "--ro-bind" | "--symlink";
  from: string;
  at: string;
}

/** A path as it was named, and with its symbolic links followed. */
export interface Place {
  named: string;
  real: string;
}

export interface Access {
  read: Place[];
  /** The first is the working folder. */
  write: Place[];
}

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/** The rest of /etc may hold secrets. */
const SYSTEM_SETTINGS =
  `alternatives ca-certificates crypto-policies fonts group hosts ld.so.cache ld.so.conf ld.so.conf.d
  localtime mime.types nsswitch.conf os-release passwd pki/ca-trust pki/tls/cert.pem pki/tls/certs protocols services
  ssl/cert.pem ssl/certs ssl/openssl.cnf terminfo`.split(/\s+/);

export function resolvePlaces(paths: string[] | undefined, base: string): Place[] {
  return (paths ?? []).map((path) => {
    const named = resolve(base, path.replace(/^~(?=$|\/)/, homedir));
    if (!existsSync(named)) throw new UsageError(`There is no ${named} to show to the program.`);
    return placeOf(named);
  });
}

export function systemMounts(): Mount[] {
  const settings = SYSTEM_SETTINGS.map((name) => join("/etc", name)).filter(existsSync);
  return [
    ...mountsOf({ read: SYSTEM.filter(existsSync).map(placeOf), write: [] }),
    ...settings.map((at): Mount => ({ how: "--ro-bind", from: at, at })),
  ];
}

/** The installed software that a command may need: all that is on the PATH, with its libraries. */
export function softwareFor(command: string, writable: Place[]): Place[] {
  const program = realpathSync(findProgram(command) ?? command);
  const folders = [...searchPath(), dirname(process.execPath)].flatMap(installationOf);
  const software = [...folders, ...(basename(dirname(program)) === "bin" ? installationOf(dirname(program)) : [])];
  // What lies in a writable folder is shown anyway, and a link there may be an earlier program's work.
  const places = [...new Set([...software, packagesAround(program) ?? program])]
    .filter((path) => existsSync(path) && !isWithinAny(writable, path))
    .map(placeOf);
  // A PATH that names the home folder does not make all of it software.
  return places.filter(({ real }) => !isWithin(real, homeFolder()));
}

function installationOf(folder: string): string[] {
  const parent = dirname(folder);
  // Version managers such as pyenv keep their installations beside their shims.
  if (basename(folder) === "shims") return [parent];
  if (basename(folder) !== "bin") return [packagesAround(folder) ?? folder];
  return [folder, ...["lib", "lib64", "libexec", "pyvenv.cfg"].map((name) => join(parent, name))];
}

/** The outermost `node_modules` that a file is in, which holds all that its package imports. */
export function packagesAround(path: string): string | undefined {
  return /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
}

export function homeFolder(): string {
  return existsSync(homedir()) ? realpathSync(homedir()) : resolve(homedir());
}

/** Everything is mounted at its real path, so that one mount hides a file by all its names. Other names become links. */
export function mountsOf({ read, write }: Access, earlier: Mount[] = []): Mount[] {
  const mounts: Mount[] = [];
  const isShown = (path: string) => [...earlier, ...mounts].some(({ at }) => isWithin(at, path));
  const outerFirst = (places: Place[], key: keyof Place) => places.toSorted((a, b) => a[key].length - b[key].length);
  for (const { real } of write) mounts.push({ how: "--bind", from: real, at: real });
  for (const { real } of outerFirst(read, "real"))
    if (!isShown(real)) mounts.push({ how: "--ro-bind", from: real, at: real });
  for (const { named, real } of outerFirst([...read, ...write], "named")) {
    if (!isShown(named)) mounts.push({ how: "--symlink", from: real, at: named });
  }
  return mounts;
}

/** Finds a program that is safe to run outside the sandbox: one that no confined program could have written. */
export function findInstalled(name: string, writable: Place[]): string | undefined {
  const folders = searchPath().filter((folder) => !isWithinAny(writable, folder));
  return findProgram(name, folders);
}

function isWithinAny(places: Place[], path: string): boolean {
  return places.some(({ named, real }) => isWithin(named, path) || isWithin(real, path));
}

function placeOf(named: string): Place {
  return { named, real: realpathSync(named) };
}
