import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32 } from "node:zlib";

const PARTS = 256;
/** Entries of one part that are kept in memory before they go to its file. */
const BUFFERED = 256;

/** Finds ids that occur twice among more than memory should hold, by parting them among temporary files. */
export class Repeats {
  readonly #parts: string[][] = Array.from({ length: PARTS }, () => []);
  #folder: string | undefined;

  add(id: string, line: number): void {
    const index = crc32(id) % PARTS;
    const part = this.#parts[index] as string[];
    if (part.push(JSON.stringify([id, line])) < BUFFERED) return;
    this.#folder ??= mkdtempSync(join(tmpdir(), "chio-audit-"));
    appendFileSync(join(this.#folder, String(index)), `${part.splice(0)},`);
  }

  *found(): Generator<{ id: string; line: number; firstLine: number }> {
    for (const [index, part] of this.#parts.entries()) {
      const path = this.#folder && join(this.#folder, String(index));
      const written = path && existsSync(path) ? readFileSync(path, "utf8") : "";
      const entries: [string, number][] = JSON.parse(`[${(written + part).replace(/,$/, "")}]`);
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
