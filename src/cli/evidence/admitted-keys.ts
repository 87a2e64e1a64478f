import { UsageError } from "../../core/errors.js";
import { isObject } from "../../core/json.js";
import { jsonOrUndefined } from "../../core/outside-json.js";
import { parsePublicKey } from "../../core/public-key.js";
import type { AdmittedKey } from "../../receipts/admitted-keys.js";
import { readReceiptTexts } from "../receipt-file.js";

export interface KeyOptions {
  key?: string[];
  /** A file as `chio key list --json` prints it. */
  keys?: string;
}

export async function admittedKeysOf({ key = [], keys: file }: KeyOptions): Promise<AdmittedKey[]> {
  const admitted: AdmittedKey[] = key.map((typed) => parsePublicKey(typed, "--key"));
  for await (const { line, text } of file === undefined ? [] : readReceiptTexts(file)) {
    admitted.push(periodOf(text, `${file}, line ${line}`));
  }
  if (admitted.length > 0) return admitted;
  if (file !== undefined) throw new UsageError(`${file} holds no key. Fill it with chio key list --json.`);
  throw new UsageError("Give --key with what chio key prints, or --keys with a file from chio key list --json.");
}

/** A misspelt member is refused, since the key would otherwise be admitted for all time. */
function periodOf(text: string, place: string): AdmittedKey {
  const value = jsonOrUndefined(text);
  const { key, validFrom, validUntil, ...unknown } = isObject(value) ? value : {};
  if (typeof key !== "string" || !isTime(validFrom) || !isTime(validUntil) || Object.keys(unknown).length > 0) {
    throw new UsageError(`${place} is not {key, validFrom, validUntil}, as chio key list --json prints.`);
  }
  return { key: parsePublicKey(key, `${place}: key`), validFrom, validUntil };
}

function isTime(seconds: unknown): seconds is number | undefined {
  return seconds === undefined || Number.isSafeInteger(seconds);
}
