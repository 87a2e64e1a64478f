import { describe, expect, test } from "vitest";
import { readInvoice } from "../../src/evidence/invoices/invoice.js";
import { writeConfig } from "../support/folders.js";
import { configFor } from "../support/gateway.js";
import { setClock } from "../support/ledger.js";
import { LOST, NOWHERE, projectWith, record } from "./support.js";

const agents = { fixer: { budget: "USD 1000" } };
const MARCH_1 = Date.parse("2027-03-01T00:00:00Z");
const brief = ({ rows }) =>
  rows.map((row) => `${row.day.slice(5)} ${row.model} ${row.billed} ${row.receipts} ${row.cannot_see}`);

async function march(config = {}) {
  setClock("2027-03-01T23:30:00Z");
  const opened = await projectWith({ timezone: "Europe/Berlin", agents, ...config });
  await record(opened.project, 2, { tool: "gpt-4o" });
  await record(opened.project, 5, { tool: "claude-3-5-haiku-latest" });
  return opened;
}

describe("an invoice against the receipts", () => {
  test("OpenAI's CSV is matched by UTC day and snapshot, and what no receipt covers is cannot_see", async () => {
    const { project } = await march();
    const report = await project.reports.invoice(`start_time,end_time,amount_value,amount_currency,line_item
${MARCH_1 / 1000},0,1.500000000000000000,usd,"gpt-4o-2024-08-06, input"
${MARCH_1 / 1000},0,0.5,usd,"gpt-4o-2024-08-06, output"
${MARCH_1 / 1000},0,0E-6176,usd,"gpt-4o-2024-08-06, cached input"
${MARCH_1 / 1000},0,0.004,usd,"gpt-4o-mini-2024-07-18, input"
${MARCH_1 / 1000 + 86_400},0,,,
${MARCH_1 / 1000 + 2 * 86_400},0,7.25,usd,"gpt-4o-2024-08-06, input"`);
    expect(brief(report)).toEqual([
      "03-01 gpt-4o 2.00 2.00 0.00",
      "03-01 gpt-4o-mini 0.004 0.00 0.004",
      "03-03 gpt-4o 7.25 0.00 7.25",
    ]);
    expect(report.rows.map(({ status }) => status)).toEqual(["covered", "cannot_see", "cannot_see"]);
    expect(report.total.cannot_see).toBe("7.254");
  });

  test("Anthropic's CSV has display names, rounds to cents, and bills a search apart from its model", async () => {
    const { project } = await march();
    await record(project, 0.996, { tool: "claude-sonnet-4-5" });
    const report = await project.reports.invoice(`usage_date_utc,model,token_type,cost_usd
2027-03-01,Claude Haiku 3.5,output,4.90
2027-03-01,--,--,0.10
2027-03-01,Claude Sonnet 4.5,output,1.00`);
    expect(report.total).toEqual({ billed: "6.00", receipts: "5.996", held: "0.00", cannot_see: "0.00" });
    expect(report.rows).toHaveLength(3);
  });

  test("Anthropic's API counts cents, OpenAI's dollars, and one provider's receipts never cover the other's bill", async () => {
    const { project } = await march();
    await record(project, 9, { tool: "flat" });
    const anthropic = {
      starting_at: "2027-03-01T00:00:00Z",
      results: [{ amount: "650.5", currency: "USD", model: null }],
    };
    const openai = {
      start_time: MARCH_1 / 1000,
      results: [{ amount: { value: 6.5, currency: "usd" }, line_item: null }],
    };
    const totalOf = async (bucket) => (await project.reports.invoice(JSON.stringify({ data: [bucket] }))).total;
    expect(await totalOf(anthropic)).toMatchObject({ billed: "6.505", receipts: "5.00", cannot_see: "1.505" });
    expect(await totalOf(openai)).toMatchObject({ billed: "6.50", receipts: "2.00", cannot_see: "4.50" });
  });

  test("a name means what it meant when it was called, an unknown hold covers its call, and so does a call over midnight", async () => {
    const alias = (model) => ({ agents, models: { main: { provider: "openai", model } } });
    const { project, folder } = await march(alias("gpt-4.1"));
    await record(project, 1, { tool: "main" });
    writeConfig(configFor(NOWHERE, alias("gpt-5")), folder);
    await project.apply();
    await record(project, 3, { tool: "main", outcome: LOST });
    setClock("2027-03-01T23:59:59Z");
    await record(project, 0.5, { tool: "gpt-4o" });
    const bill = "When,What,Net\n2027-03-01,gpt-4.1,100\n2027-03-01,gpt-5,40\n2027-03-02,gpt-4o,70";
    const columns = { day: "when", model: "What", amount: "Net" };
    expect(brief(await project.reports.invoice(bill, { columns, unit: "cents" }))).toEqual([
      "03-01 gpt-4.1 1.00 1.00 0.00",
      "03-01 gpt-4o 0.00 2.50 0.00",
      "03-01 gpt-5 0.40 0.00 0.00",
      "03-02 gpt-4o 0.70 0.00 0.20",
    ]);
  });
});

describe("an invoice file", () => {
  const read = (text, format = {}) => readInvoice(Buffer.from(text), format).items;
  const CLEAN = "date,model,cost\n2027-03-01,m,1234.5\n2027-03-14,m,-0.25\n";

  test.each([
    ["a byte order mark and CRLF", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
    ["lone carriage returns", CLEAN.replaceAll("\n", "\r")],
    ["UTF-16 with tabs", Buffer.from(`\uFEFF${CLEAN.replaceAll(",", "\t")}`, "utf16le")],
    ["a German spreadsheet", "sep=;\nDate;Model;Cost\n01.03.2027;m;1.234,50\n14.03.2027;m;-0,25\n;;\n"],
    [
      "an American one",
      'Costs, March\n\nDate,Model,Cost (USD)\n3/1/27 0:00,m,"$1,234.50"\n3/14/27 0:00,m,($0.25)\nTotal,,1234.25',
    ],
    ["names of months", 'date,model,cost\n"March 1, 2027", m ,1234.5 USD\n14-Mar-27,m,−0.25'],
    ["times with offsets", "date,model,cost\n2027-03-02T00:30:00+01:00,m,1.2345E3\n2027-03-14 00:00:00 UTC,m,-.25"],
  ])("reads the same with %s", (_, text) => {
    expect(read(text)).toEqual([
      { dayMs: MARCH_1, name: "m", units: 1_234_500_000 },
      { dayMs: Date.parse("2027-03-14"), name: "m", units: -250_000 },
    ]);
  });

  test("is read in linear time, whatever the gaps in it", () => {
    const gap = " ".repeat(60_000);
    expect(() => read(`date,cost\n${`1${gap}x,1\n`.repeat(30)}`)).toThrow("is not a date");
    expect(read(`{"start_time": 1803859200, "results": [{"amount": 1}${"\n".repeat(1_000_000)}]}`)).toHaveLength(1);
  });

  test("has no vendor for a column that is named like a member of every object", () => {
    expect(readInvoice(Buffer.from("date,cost,constructor\n2027-03-01,1,a"), {}).vendor).toBeUndefined();
  });

  test.each([
    ["date,cost\n01/02/2027,1", 'line 2: the day "01/02/2027" could have the day or the month first'],
    ["date;cost\n2027-01-02;1.234", "--decimal-mark"],
    ['date,cost\n2027-01-02,"1,234"', "--decimal-mark"],
    ["date,cost\n2027-01-02,1,5", "line 2 has more cells than the header"],
    ["date,cost\n2027-01-02,1\n2027-01-03", "cut short"],
    ["date,cost,currency\n2027-01-02,1,EUR", "is not USD"],
    ["date,cost\n2027-01-02,€1", "is not an amount of US dollars"],
    ["date,cost\n2027-02-30,1", "is not a date"],
    ["date,model,input_tokens\n2027-01-02,m,1", "--amount-column"],
    ['{"data": [{"start_time": 1', "not valid JSON"],
    ['```json\r\n{"data": []}\r\n```', "remove the first line"],
    ['// March\n[\n  {"data": []}]', "remove the first line"],
    ["date,cost\n", "no rows"],
    ['{"start_time": {"toString": 1}, "results": []}', "is not a date"],
    ["date,model,cost\n2027-01-02,m,n/a", "line 2 names an item but has no amount"],
  ])("is refused with its cause: %j", (text, cause) => {
    expect(() => read(text)).toThrow(cause);
  });

  test("is read as told where it leaves a doubt", () => {
    expect(read("date;cost\n01/03/2027;1.234", { dateOrder: "dmy", decimalMark: "," })).toEqual([
      { dayMs: MARCH_1, name: "", units: 1_234_000_000 },
    ]);
  });
});
