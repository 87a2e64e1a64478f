/** Destinations that an outsider keeps, for operators with no chain. */

import { randomUUID } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../core/errors.js";
import { sha256Hex } from "../../core/hash.js";
import { ANCHOR_DELIVERY_MS } from "../../core/limits.js";
import { parseCheckpoint } from "../../receipts/checkpoint.js";
import type { Destination } from "./schedule.js";

/** Names sort by size, and hold the checkpoint's hash so that a fork cannot overwrite what it contradicts. */
export function folderDestination(folder: string): Destination {
  return {
    kind: "folder",
    address: folder,
    async deliver(record) {
      const size = String(parseCheckpoint(record.checkpoint)?.size).padStart(12, "0");
      const draft = join(folder, `.${randomUUID()}`);
      await mkdir(folder, { recursive: true });
      await writeFile(draft, `${JSON.stringify(record, null, 2)}\n`, { flush: true });
      await rename(draft, join(folder, `${size}-${sha256Hex(record.checkpoint).slice(0, 16)}.json`));
      return undefined;
    },
  };
}

export function urlDestination(url: string): Destination {
  return {
    kind: "url",
    address: url,
    async deliver(record, stop) {
      const { request } = await import("undici");
      const answer = await request(url, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(record),
        signal: stop,
        headersTimeout: ANCHOR_DELIVERY_MS,
        reset: true,
      }).catch((error) => {
        // Only the code, since a message can quote the URL.
        throw new Error(`the URL could not be reached (${codeOf(error) ?? "no answer"})`);
      });
      answer.body.on("error", () => {}).destroy();
      if (answer.statusCode < 200 || answer.statusCode >= 300) throw new Error(`the URL answered ${answer.statusCode}`);
      return undefined;
    },
  };
}
