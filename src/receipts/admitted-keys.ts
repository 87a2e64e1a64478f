import type { Receipt } from "./receipt.js";

/** A kernel key in hex, trusted always or for receipts with `validFrom <= timestamp < validUntil` (Unix seconds). */
export type AdmittedKey = string | { key: string; validFrom?: number; validUntil?: number };
export type AdmittedKeys = string | Iterable<AdmittedKey>;

/** Never throws: keys of the wrong shape admit nobody. */
export function isSignerAdmitted({ kernel_key, timestamp }: Receipt, admitted: AdmittedKeys): boolean {
  try {
    return (typeof admitted === "string" ? [admitted] : [...admitted]).some((entry) => {
      const { key, validFrom, validUntil } = typeof entry === "string" ? { key: entry } : entry;
      return (
        key.toLowerCase() === kernel_key &&
        (validFrom === undefined || validFrom <= timestamp) &&
        (validUntil === undefined || timestamp < validUntil)
      );
    });
  } catch {
    return false;
  }
}
