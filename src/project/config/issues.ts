import { z } from "zod";
import { configSchema, type Mistake } from "./schema.js";

/** Says each of the schema's complaints as a mistake with its fix. */
export function mistakesOf(issues: z.core.$ZodIssue[]): Mistake[] {
  // A misspelt key is usually why another is missing, so it comes first.
  const unknown = issues.flatMap((issue) =>
    issue.code === "unrecognized_keys" ? issue.keys.map((key) => unknownKey(issue.path, key)) : [],
  );
  const others = issues.flatMap((issue) => (issue.code === "unrecognized_keys" ? [] : [mistakeOf(issue)]));
  return [...unknown, ...others];
}

function mistakeOf(issue: z.core.$ZodIssue): Mistake {
  const { path } = issue;
  if (issue.code === "invalid_key") return { path, message: issue.issues[0]?.message ?? issue.message };
  if (issue.code === "invalid_type" && issue.expected === "object") {
    return { path, message: `must hold settings as key: value, from among ${keysAt(path).join(", ")}` };
  }
  return { path, message: issue.message };
}

function unknownKey(parent: PropertyKey[], key: string): Mistake {
  const path = [...parent, key];
  if (/^\d/.test(key)) {
    return { path, message: "inside braces a comma ends the value; write numbers with a point and no separator" };
  }
  // Without its space, `key:secret` is one long key, which must not be shown.
  if (/[:=]/.test(key))
    return { path: parent, message: `write "${key.split(/[:=]/)[0]}: value", with a colon and a space` };
  const known = keysAt(parent);
  const meant = known.find((candidate) => resembles(candidate, key));
  return {
    path,
    message: `unknown key; ${meant ? `did you mean ${meant}?` : `the keys here are ${known.join(", ")}`}`,
  };
}

/** True if the two differ only in case and separators, or by one letter added, dropped, changed or swapped. */
function resembles(known: string, typed: string): boolean {
  const shortenings = (word: string) => {
    const plain = word
      .slice(0, 64)
      .toLowerCase()
      .replace(/[\s_-]/g, "");
    return [plain, ...Array.from(plain, (_, index) => plain.slice(0, index) + plain.slice(index + 1))];
  };
  const near = new Set(shortenings(known));
  return shortenings(typed).some((word) => near.has(word));
}

function keysAt(path: PropertyKey[]): string[] {
  let schema = unwrap(configSchema);
  for (const step of path) {
    if (schema instanceof z.ZodObject) schema = unwrap(schema.shape[String(step)]);
    else if (schema instanceof z.ZodRecord) schema = unwrap(schema.valueType);
    else if (schema instanceof z.ZodArray) schema = unwrap(schema.element);
  }
  return schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
}

function unwrap(schema: unknown): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return unwrap(schema.unwrap());
  return schema instanceof z.ZodPipe ? unwrap(schema.out) : schema;
}
