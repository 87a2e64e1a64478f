import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type YAMLError } from "yaml";
import { codeOf, messageOf, UsageError } from "../../core/errors.js";
import { MAX_CONFIG_BYTES } from "../../core/limits.js";
import { printable } from "../../core/text.js";
import type { Mistake } from "./schema.js";

const MISTAKES_TO_SHOW = 10;
/** Enough for every agent of the largest config to share settings, and far too few to exhaust memory. */
const MAX_ALIAS_EXPANSIONS = 100_000;

/** The config file as YAML, which knows the line of every key. No message quotes a line, since it may hold a key. */
export class ConfigSource {
  readonly value: unknown;
  readonly #path: string;
  readonly #text: string;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  constructor(path: string) {
    this.#path = path;
    this.#text = readText(path);
    // The parser's own check for repeated keys takes quadratic time.
    const options = { lineCounter: this.#lines, merge: true, uniqueKeys: false, prettyErrors: false };
    this.#document = parseDocument(this.#text, options);
    const [error] = [...this.#document.errors, ...this.#document.warnings];
    if (error) throw new UsageError(`${path}:${this.#lineAt(error.pos[0])}: ${this.#explain(error)}`);
    this.#refuseRepeatedKeys();
    try {
      this.value = this.#document.toJS({ maxAliasCount: MAX_ALIAS_EXPANSIONS }) ?? {};
    } catch (error) {
      throw new UsageError(`${path}: ${messageOf(error)}`);
    }
  }

  errorFor(mistakes: Mistake[]): UsageError {
    const lines = mistakes.slice(0, MISTAKES_TO_SHOW).map(({ path, message }) => {
      const key = path.length > 0 ? `${path.join(".")}: ` : "";
      return printable(`${this.#path}:${this.#lineOf(path)}: ${key}${message}`);
    });
    if (mistakes.length > lines.length) lines.push(`and ${mistakes.length - lines.length} more`);
    return new UsageError(lines.join("\n"));
  }

  /** The line of the deepest key on the path that the file has. */
  #lineOf(path: PropertyKey[]): number {
    let node: unknown = this.#document.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const marker = pair?.key ?? node;
      if (isNode(marker)) offset = marker.range?.[0] ?? offset;
    }
    return this.#lineAt(offset);
  }

  #lineAt(offset: number): number {
    return this.#lines.linePos(offset).line;
  }

  #explain({ code, pos }: YAMLError): string {
    const line = this.#text.split("\n")[this.#lineAt(pos[0]) - 1] ?? "";
    if (code === "TAB_AS_INDENT") return "YAML does not allow a tab here; indent with spaces";
    if (/[{[].*[^"']\$\{/.test(line)) return 'inside braces, a reference needs quotes: "${NAME}"';
    if (code === "MULTIPLE_DOCS") return "the config must be one YAML document; remove this ---";
    const problem = code.toLowerCase().replaceAll("_", " ");
    return `this is not valid YAML (${problem}); check the indentation, quotes and brackets here and on the line above`;
  }

  #refuseRepeatedKeys(): void {
    visit(this.#document, {
      Map: (_, map) => {
        const seen = new Set<string>();
        for (const { key } of map.items) {
          if (!isScalar(key)) continue;
          const name = String(key.value);
          const place = `${this.#path}:${this.#lineAt(key.range?.[0] ?? 0)}: ${printable(name)}`;
          if (seen.has(name)) throw new UsageError(`${place}: appears twice; remove one`);
          if (name === "__proto__") throw new UsageError(`${place}: is not a valid name`);
          seen.add(name);
        }
      },
    });
  }
}

function readText(path: string): string {
  let bytes: Buffer;
  try {
    if (statSync(path).size > MAX_CONFIG_BYTES) throw new Error(`it is larger than ${MAX_CONFIG_BYTES / 2 ** 20} MiB`);
    bytes = readFileSync(path);
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw new UsageError(`There is no ${path}. Run chio init, or pass --project DIR.`);
    throw new UsageError(`Cannot read ${path}: ${messageOf(error)}`);
  }
  if (!isUtf8(bytes) || bytes.includes(0)) throw new UsageError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}
