import { UsageError } from "../core/errors.js";
import { Refusal } from "../core/refusal.js";

/** Signed JSON documents from a file, or from standard input for `-`. */
export async function* readRecords(file: string): AsyncGenerator<unknown> {
  const [{ readReceiptTexts }, { parseStrictJson }] = await Promise.all([
    import("./receipt-file.js"),
    import("../core/json-document.js"),
  ]);
  for await (const { line, text } of readReceiptTexts(file)) {
    try {
      yield parseStrictJson(text);
    } catch (error) {
      throw error instanceof Refusal ? new UsageError(`${file}:${line}: ${error.message}`) : error;
    }
  }
}

export async function readOne(file: string): Promise<unknown> {
  const records: unknown[] = [];
  for await (const record of readRecords(file)) if (records.push(record) > 1) break;
  if (records.length === 1) return records[0];
  throw new UsageError(`${file} ${records.length === 0 ? "is empty" : "holds more than one JSON object"}.`);
}
