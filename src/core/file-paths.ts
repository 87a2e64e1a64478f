import { isAbsolute, relative, sep } from "node:path";

/** Whether an absolute path is the folder or lies under it, going by the names alone. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}
