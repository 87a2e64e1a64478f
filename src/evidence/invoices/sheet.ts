import { CsvError, parse } from "csv-parse/sync";
import { UsageError } from "../../core/errors.js";
import { isObject } from "../../core/json.js";
import { parseWithin } from "../../core/json-document.js";
import { MAX_INVOICE_LINE_LENGTH, MAX_INVOICE_LINES, MAX_JSON_DEPTH, MAX_JSON_VALUES } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import { printable, scalarText, shortened } from "../../core/text.js";

/** The names of an export's columns, where they are not the providers' own. */
export interface ColumnNames {
  day?: string;
  model?: string;
  amount?: string;
}

export interface SheetRow {
  /** Where it is in the file, for a message. */
  place: string;
  day: string;
  model: string;
  amount: string;
  currency: string;
}

/** An export's cells, still as text. */
export interface Sheet {
  rows: SheetRow[];
  /** Whose export its columns show it to be. */
  vendor?: "openai" | "anthropic";
  isCents: boolean;
  /** False where the separator hints at a spreadsheet that writes decimal commas. */
  pointIsUsual: boolean;
}

/** In order of preference. OpenAI's and Anthropic's come first. */
const KNOWN_COLUMNS = {
  day: ["usage_date_utc", "start_time_iso", "start_time", "starting_at", "usage_date", "date", "day"],
  model: ["model", "line_item", "description", "model_name", "model_id"],
  amount: ["cost_usd", "amount_value", "amount_usd", "amount", "cost", "total_cost"],
  currency: ["amount_currency", "currency"],
};
const VENDOR_OF = new Map<string, Sheet["vendor"]>([
  ["usage_date_utc", "anthropic"],
  ["starting_at", "anthropic"],
  ["amount_value", "openai"],
]);
const DELIMITERS = [",", ";", "\t", "|"];
/** Room for a title and notes above the header. */
const HEADER_ROWS = 50;
const CSV = {
  bom: true,
  skip_empty_lines: true,
  relax_column_count: true,
  relax_quotes: true,
  record_delimiter: ["\r\n", "\n", "\r"],
};

export function readSheet(bytes: Buffer, names: ColumnNames): Sheet {
  const text = new TextDecoder().decode(bytes).trim();
  if (text === "") throw new UsageError("it is empty");
  if (/^(\[\s*)?\{/.test(text)) return readPages(text);
  if (/^(```|\/\/|#)[^\r\n]*[\r\n]\s*(\[\s*)?\{/.test(text)) {
    throw new UsageError("JSON can have no comment or ``` line before it; remove the first line");
  }
  checkLines(text);
  return readTable(bytes, names);
}

/** A table costs time and memory by the row and the cell, not by the byte. */
function checkLines(text: string): void {
  let count = 0;
  for (const [line] of text.matchAll(/[^\r\n]+/g)) {
    if (++count > MAX_INVOICE_LINES) throw new UsageError(`it has more than ${MAX_INVOICE_LINES} lines`);
    if (line.length > MAX_INVOICE_LINE_LENGTH) {
      throw new UsageError(`it has a line of more than ${MAX_INVOICE_LINE_LENGTH} characters`);
    }
  }
}

function plainName(heading: string): string {
  return (heading.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("_");
}

function readTable(bytes: Buffer, names: ColumnNames): Sheet {
  const { delimiter, line: headerLine, headings } = findHeader(bytes, names);
  const at = columnsIn(headings, names);
  if (names.model !== undefined && at.model < 0) throw new UsageError(`it has no column "${names.model}"`);
  const rows: SheetRow[] = [];
  eachRecord(bytes, { delimiter }, (record, line) => {
    const cells = record.map((cell) => cell.trim());
    const [day = "", model = "", amount = "", currency = ""] = [at.day, at.model, at.amount, at.currency].map(
      (index) => cells[index],
    );
    if (line <= headerLine || plainName(day) === headings[at.day] || isAside(cells, amount)) return;
    const place = `line ${line}`;
    if (cells.slice(headings.length).some(Boolean)) {
      throw new UsageError(
        `${place} has more cells than the header; put quotes around a value with "${delimiter}" in it`,
      );
    }
    if (cells.length <= at.amount) throw new UsageError(`${place} ends before its amount; the file may be cut short`);
    rows.push({ place, day, model, amount, currency });
  });
  const vendor = headings.map((heading) => VENDOR_OF.get(heading)).find(Boolean);
  // These are the columns of Anthropic's cost report, which counts cents.
  const isCents = headings[at.amount] === "amount" && headings.includes("starting_at");
  return { rows, vendor, isCents, pointIsUsual: delimiter !== ";" };
}

/** An empty row, a total, a comment, or a note that stands alone in the first column. */
function isAside(cells: string[], amount: string): boolean {
  const [first = "", ...others] = cells.filter(Boolean);
  return (
    /^(#|(grand |sub ?)?totals?\b|sum\b)/i.test(first) || (amount === "" && others.length === 0 && !/^\d/.test(first))
  );
}

/** Keeps no record, since all their cells together take many times the file's size. */
function eachRecord(
  bytes: Buffer,
  options: { delimiter: string; to?: number },
  take: (record: string[], line: number) => void,
): void {
  try {
    const settings = { ...CSV, ...options, skip_records_with_error: options.to !== undefined };
    parse(bytes, { ...settings, on_record: (record: string[], { lines }) => void take(record, lines) });
  } catch (error) {
    throw error instanceof CsvError ? new UsageError(`it is not CSV (${printable(shortened(error.message))})`) : error;
  }
}

function columnsIn(headings: string[], names: ColumnNames) {
  const find = (known: string[], named?: string) =>
    (named === undefined ? known : [plainName(named)])
      .map((name) => headings.indexOf(name))
      .find((index) => index >= 0) ?? -1;
  return {
    day: find(KNOWN_COLUMNS.day, names.day),
    model: find(KNOWN_COLUMNS.model, names.model),
    amount: find(KNOWN_COLUMNS.amount, names.amount),
    currency: find(KNOWN_COLUMNS.currency),
  };
}

/** The first row, under any separator, that names a day and an amount. */
function findHeader(bytes: Buffer, names: ColumnNames) {
  let widest: string[] = [];
  for (const delimiter of DELIMITERS) {
    const top: { record: string[]; line: number }[] = [];
    eachRecord(bytes, { delimiter, to: HEADER_ROWS }, (record, line) => top.push({ record, line }));
    for (const { record, line } of top) {
      const headings = record.map(plainName);
      const { day, amount } = columnsIn(headings, names);
      if (day >= 0 && amount >= 0) return { delimiter, line, headings };
      if (record.length > widest.length) widest = record;
    }
  }
  const { day } = columnsIn(widest.map(plainName), names);
  const missing = day < 0 ? "day" : "amount";
  const named = names[missing];
  throw new UsageError(
    `it has no column ${named === undefined ? `for the ${missing}` : `"${named}"`} among: ${printable(widest.join(", ").slice(0, 400))}. ` +
      `Use the provider's export of costs, not of usage, or name the column with --${missing}-column`,
  );
}

/** The answers of OpenAI's and Anthropic's cost APIs: one page, an array of pages, or a page a line. */
function readPages(text: string): Sheet {
  const sheet: Sheet = { rows: [], isCents: false, pointIsUsual: true };
  const buckets = pagesIn(text).flatMap((page) => (isObject(page) && Array.isArray(page.data) ? page.data : [page]));
  buckets.forEach((bucket: unknown, index) => {
    const { start_time, starting_at, results } = isObject(bucket) ? bucket : {};
    const place = `bucket ${index + 1}`;
    if (!Array.isArray(results)) throw new UsageError("it is JSON, but no cost report of OpenAI's or Anthropic's");
    const vendor = starting_at === undefined ? "openai" : "anthropic";
    if (vendor !== (sheet.vendor ?? vendor)) throw new UsageError("it mixes two providers' reports");
    Object.assign(sheet, { vendor, isCents: vendor === "anthropic" });
    const day = scalarText(start_time ?? starting_at);
    sheet.rows.push({ place, day, model: "", amount: "", currency: "" });
    for (const result of results) {
      const { amount, currency, model, line_item, description } = isObject(result) ? result : {};
      const money = isObject(amount) ? amount : { value: amount, currency };
      if (money.value === undefined) throw new UsageError(`${place} has no amount; export costs, not usage`);
      const name = scalarText(model ?? line_item ?? description ?? "");
      sheet.rows.push({
        place,
        day,
        model: name,
        amount: scalarText(money.value),
        currency: scalarText(money.currency ?? ""),
      });
    }
  });
  return sheet;
}

function pagesIn(text: string): unknown[] {
  try {
    // Only between two pages can one object end and the next begin with no comma.
    return [parseWithin(`[${text.replace(/\}[ \t]*[\r\n]\s*\{/g, "},{")}]`, MAX_JSON_VALUES)].flat(2);
  } catch (error) {
    if (error instanceof Refusal && error.code === "too_large") {
      throw new UsageError(`it has over ${MAX_JSON_VALUES} JSON values or ${MAX_JSON_DEPTH} levels; export fewer days`);
    }
    throw new UsageError("it starts like JSON, but is not valid JSON; it may be cut short");
  }
}
