import { type Info, parse } from "csv-parse/sync";
import { messageOf, UsageError } from "../../core/errors.js";
import { isObject } from "../../core/json.js";
import { printable } from "../../core/text.js";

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
const VENDOR_OF: Record<string, Sheet["vendor"]> = {
  usage_date_utc: "anthropic",
  starting_at: "anthropic",
  amount_value: "openai",
};
const DELIMITERS = [",", ";", "\t", "|"];
/** Room for a title and notes above the header. */
const HEADER_ROWS = 50;
const CSV = { bom: true, relax_column_count: true, relax_quotes: true, record_delimiter: ["\r\n", "\n", "\r"] };

export function readSheet(bytes: Buffer, names: ColumnNames): Sheet {
  const text = new TextDecoder().decode(bytes).trim();
  if (text === "") throw new UsageError("it is empty");
  return /^(\[\s*)?\{/.test(text) ? readPages(text) : readTable(bytes, names);
}

function plainName(heading: string): string {
  return (heading.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("_");
}

function readTable(bytes: Buffer, names: ColumnNames): Sheet {
  const { delimiter, line, headings } = findHeader(bytes, names);
  const at = columnsIn(headings, names);
  if (names.model !== undefined && at.model < 0) throw new UsageError(`it has no column "${names.model}"`);
  const rows: SheetRow[] = [];
  for (const { record, info } of recordsOf(bytes, { delimiter })) {
    const cells = record.map((cell) => cell.trim());
    const [day = "", model = "", amount = "", currency = ""] = [at.day, at.model, at.amount, at.currency].map(
      (index) => cells[index],
    );
    if (info.lines <= line || plainName(day) === headings[at.day] || isAside(cells, amount)) continue;
    const place = `line ${info.lines}`;
    if (cells.slice(headings.length).some(Boolean)) {
      throw new UsageError(
        `${place} has more cells than the header; put quotes around a value with "${delimiter}" in it`,
      );
    }
    if (cells.length <= at.amount) throw new UsageError(`${place} ends before its amount; the file may be cut short`);
    rows.push({ place, day, model, amount, currency });
  }
  const vendor = headings.map((heading) => VENDOR_OF[heading]).find(Boolean);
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

function recordsOf(bytes: Buffer, options: { delimiter: string; to?: number }) {
  try {
    const settings = { ...CSV, ...options, info: true, skip_records_with_error: options.to !== undefined };
    return parse(bytes, settings) as unknown as { record: string[]; info: Info }[];
  } catch (error) {
    throw new UsageError(`it is not CSV (${printable(messageOf(error))})`);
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
    for (const { record, info } of recordsOf(bytes, { delimiter, to: HEADER_ROWS })) {
      const headings = record.map(plainName);
      const { day, amount } = columnsIn(headings, names);
      if (day >= 0 && amount >= 0) return { delimiter, line: info.lines, headings };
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
    const day = String(start_time ?? starting_at);
    sheet.rows.push({ place, day, model: "", amount: "", currency: "" });
    for (const result of results) {
      const { amount, currency, model, line_item, description } = isObject(result) ? result : {};
      const money = isObject(amount) ? amount : { value: amount, currency };
      if (money.value === undefined) throw new UsageError(`${place} has no amount; export costs, not usage`);
      const name = String(model ?? line_item ?? description ?? "");
      sheet.rows.push({ place, day, model: name, amount: String(money.value), currency: String(money.currency ?? "") });
    }
  });
  return sheet;
}

function pagesIn(text: string): unknown[] {
  try {
    // Only between two pages can one object end and the next begin with no comma.
    return JSON.parse(`[${text.replace(/\}\s*[\r\n]\s*\{/g, "},{")}]`).flat();
  } catch {
    throw new UsageError("it starts like JSON, but is not valid JSON; it may be cut short");
  }
}
