import { hash } from "node:crypto";
import { canonicalJson } from "./canonical-json.js";

export function sha256Hex(data: string | Buffer): string {
  return hash("sha256", data, "hex");
}

export function hashJson(value: unknown): string {
  return sha256Hex(canonicalJson(value));
}

/** The content hash of a call with no output. */
export const NO_CONTENT_HASH = hashJson(null);
