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
      return Array.isArray(value) ? `[${Array.from(value, canonicalJson).join(",")}]` : canonicalObject(value);
    default:
      throw new TypeError(`a value of type ${typeof value} has no JSON form`);
  }
}

function canonicalObject(object: object): string {
  let text = "";
  for (const key of sortedKeys(object)) {
    const value = (object as Record<string, unknown>)[key];
    if (value !== undefined) text += (text ? "," : "{") + labelOf(key) + canonicalJson(value);
  }
  return text ? `${text}}` : "{}";
}

/** An object's `"key":value` members, in canonical form and order. */
export function canonicalMembers(object: object): string[] {
  const members = object as Record<string, unknown>;
  return sortedKeys(object)
    .filter((key) => members[key] !== undefined)
    .map((key) => labelOf(key) + canonicalJson(members[key]));
}

const FEW_KEYS = 24;

/** By UTF-16 code units, as the RFC requires. For a few keys, insertion takes half the time of the built-in sort. */
function sortedKeys(object: object): string[] {
  const keys = Object.keys(object);
  if (keys.length > FEW_KEYS) return keys.sort();
  for (let next = 1; next < keys.length; next++) {
    const key = keys[next] as string;
    let place = next;
    for (; place > 0 && (keys[place - 1] as string) > key; place--) keys[place] = keys[place - 1] as string;
    keys[place] = key;
  }
  return keys;
}

/** Every receipt has the same hundred keys. Those of outside documents must not pile up beside them. */
const labels = new Map<string, string>();
const REMEMBERED = { labels: 1000, keyLength: 40 };

function labelOf(key: string): string {
  let label = labels.get(key);
  if (label === undefined) {
    label = `${quote(key)}:`;
    if (labels.size >= REMEMBERED.labels) labels.clear();
    if (key.length <= REMEMBERED.keyLength) labels.set(key, label);
  }
  return label;
}

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

function quote(text: string): string {
  if (NEEDS_NO_ESCAPE.test(text)) return `"${text}"`;
  if (!text.isWellFormed()) throw new TypeError("a string with a lone surrogate has no canonical form");
  return JSON.stringify(text);
}
