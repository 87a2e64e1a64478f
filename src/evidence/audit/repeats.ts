import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32 } from "node:zlib";

const PARTS = 256;
/** The bytes of one part that are kept in memory before they go to its file. */
const BUFFERED_BYTES = 16_384;

/** Finds ids that occur twice among more than memory should hold, by parting them among temporary files. */
export class Repeats {
  /** Strings that waited this long would be moved to the old heap, and lie there as garbage. */
  readonly #parts = Array.from({ length: PARTS }, () => ({ buffer: Buffer.allocUnsafe(BUFFERED_BYTES), used: 0 }));
  #folder: string | undefined;

  add(id: string, line: number): void {
    const index = crc32(id) % PARTS;
    const part = this.#parts[index] as { buffer: Buffer; used: number };
    const entry = `,${JSON.stringify([id, line])}`;
    if (part.used + Buffer.byteLength(entry) <= BUFFERED_BYTES) {
      part.used += part.buffer.write(entry, part.used);
      return;
    }
    this.#folder ??= mkdtempSync(join(tmpdir(), "chio-audit-"));
    appendFileSync(join(this.#folder, String(index)), part.buffer.toString("utf8", 0, part.used) + entry);
    part.used = 0;
  }

  *found(): Generator<{ id: string; line: number; firstLine: number }> {
    for (const [index, { buffer, used }] of this.#parts.entries()) {
      const path = this.#folder && join(this.#folder, String(index));
      const written = path && existsSync(path) ? readFileSync(path, "utf8") : "";
      const entries: [string, number][] = JSON.parse(`[${(written + buffer.toString("utf8", 0, used)).slice(1)}]`);
      const firstLines = new Map<string, number>();
      for (const [id, line] of entries) {
        const firstLine = firstLines.get(id);
        if (firstLine === undefined) firstLines.set(id, line);
        else yield { id, line, firstLine };
      }
    }
  }

  discard(): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }
}
