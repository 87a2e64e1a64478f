/**
 * RFC 8785 canonical JSON. Unlike the published packages this writes a bigint's digits, which
 * receipts from other implementations need. Throws on a value that has no canonical form.
 */
export function canonicalJson(value: unknown): string {
  switch (typeof value) {
    case "string":
      return quote(value);
    case "number":
      if (!Number.isFinite(value)) throw new TypeError(`${value} has no JSON form`);
      return String(value);
    case "boolean":
    case "bigint":
      return String(value);
    case "object":
      if (value === null) return "null";
      if (Array.isArray(value)) return `[${Array.from(value, canonicalJson).join(",")}]`;
      return `{${canonicalMembers(value).join(",")}}`;
    default:
      throw new TypeError(`a value of type ${typeof value} has no JSON form`);
  }
}

/** An object's `"key":value` members, in canonical form and order. */
export function canonicalMembers(object: object): string[] {
  const members: string[] = [];
  // The default sort compares UTF-16 code units, as the RFC requires.
  for (const key of Object.keys(object).sort()) {
    const value = (object as Record<string, unknown>)[key];
    if (value !== undefined) members.push(`${quote(key)}:${canonicalJson(value)}`);
  }
  return members;
}

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

function quote(text: string): string {
  if (NEEDS_NO_ESCAPE.test(text)) return `"${text}"`;
  if (!text.isWellFormed()) throw new TypeError("a string with a lone surrogate has no canonical form");
  return JSON.stringify(text);
}
