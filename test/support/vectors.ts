import { readFileSync } from "node:fs";
import { join } from "node:path";

/** A path in the folder of public test vectors. Without that folder the tests fail; they never skip. */
export function vectorPath(...parts) {
  const folder = process.env.CHIO_VECTORS;
  if (!folder) throw new Error("Set CHIO_VECTORS to the folder of public test vectors.");
  return join(folder, ...parts);
}

export function readVectors(...parts) {
  return JSON.parse(readFileSync(vectorPath(...parts), "utf8"));
}
