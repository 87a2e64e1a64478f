import { z } from "zod";
import { UsageError } from "../../core/errors.js";
import { checkFormSize } from "../../core/form-size.js";
import { DEFAULT_ADMIN_PAGE_SIZE, MAX_ADMIN_PAGE_SIZE, MAX_NOTE_LENGTH } from "../../core/limits.js";
import type { Receipt } from "../../receipts/receipt.js";

/** An object whose format is fixed elsewhere, as a signed document's is. For outputs only: it checks nothing. */
export function documentOf<Value>(description: string, shape: z.ZodRawShape = {}): z.ZodType<Value> {
  return z.looseObject(shape).describe(description) as unknown as z.ZodType<Value>;
}

export const text = z.string().min(1).max(MAX_NOTE_LENGTH);
export const agentName = text.describe("An agent's name, like `team` or `fixer/tests`.");
export const typedMoney = text.describe("Money with its currency, like `USD 2.50`.");
export const note = z.string().max(MAX_NOTE_LENGTH).optional().describe("Goes on the signed record.");
export const decimal = z
  .string()
  .regex(/^-?\d+\.\d+$/)
  .describe("An exact decimal.");
export const time = z.iso.datetime({ offset: true });

export const signedReceipt = documentOf<Receipt>("A receipt, exactly as it was signed.", {
  id: z.string(),
  timestamp: z.int(),
  kernel_key: z.string(),
  signature: z.string(),
}).meta({ id: "Receipt" });

/** What an action answers with. */
export const recorded = z.object({ receipt: signedReceipt });

/** Spread these into the input of a route that lists. */
export const PAGING = {
  limit: z.coerce.number().int().min(1).max(MAX_ADMIN_PAGE_SIZE).default(DEFAULT_ADMIN_PAGE_SIZE),
  cursor: text.optional().describe("The `next` of the page before."),
};

/** For a list whose items have no ids, such as a report's rows. */
export const PAGING_BY_PLACE = { ...PAGING, cursor: z.coerce.number().int().min(0).default(0) };

export interface Page<Item> {
  items: Item[];
  next?: string;
  total?: number;
}

export function pageSchema<Item extends z.ZodType>(item: Item) {
  return z.object({
    items: z.array(item),
    next: z.string().optional().describe("The cursor of the next page, if there is one."),
    total: z.int().optional().describe("How many there are on all pages, where that is cheap to know."),
  });
}

export function pageByPlace<Item>(all: Item[], { limit, cursor }: { limit: number; cursor: number }): Page<Item> {
  return { ...firstPage(all.slice(cursor), limit, () => String(cursor + limit)), total: all.length };
}

/** Give at least one item more than `limit` whenever there is one. */
export function firstPage<Item>(items: Item[], limit: number, cursorOf: (item: Item) => string): Page<Item> {
  const last = items[limit - 1];
  return { items: items.slice(0, limit), next: last && items.length > limit ? cursorOf(last) : undefined };
}

export function parseInput<Input extends z.ZodType>(schema: Input, input: unknown): z.output<Input> {
  checkFormSize(input);
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const problems = error.issues.slice(0, 3).map(({ path, message }) => [...path, message.slice(0, 200)].join(": "));
  throw new UsageError(`${problems.join("; ")}.`);
}
