import { z } from "zod";
import { checkFormSize } from "../core/form-size.js";
import { Refusal } from "../core/refusal.js";

/** Reads a purchase's arguments. A refusal names the field, and never quotes a value. */
export function readArguments<Schema extends z.ZodObject>(schema: Schema, raw: unknown): z.output<Schema> {
  checkFormSize(raw);
  const { data, error } = schema.safeParse(raw);
  if (!error) return data;
  const [field] = error.issues[0]?.path ?? [];
  const problem = field === undefined ? "A field is unknown" : `${String(field)} is missing or malformed`;
  throw new Refusal("malformed", `${problem}. The fields are ${Object.keys(schema.shape).join(", ")}.`);
}

/** For what a seller sends. A parse alone records every mistake, which for one long list can fill the heap. */
export function ifValid<Value>(schema: z.ZodType<Value>, sent: unknown): Value | undefined {
  return z.validate(schema, sent) ? schema.parse(sent) : undefined;
}
