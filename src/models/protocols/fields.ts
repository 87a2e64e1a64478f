import { isObject } from "../../core/json.js";
import { MAX_NAME_LENGTH } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";

const PLAIN_KEY = /^[a-z0-9_]*$/;
const IDENTIFIER = /^[\w.:-]{1,64}$/;
const MODEL_NAME = /^\P{C}+$/u;
const NONE: readonly never[] = [];

/**
 * Reads an object of a request as every server would, or refuses. Servers written in Go match keys
 * without case, so a member that matters may have no second spelling. Null counts as absent.
 */
export class Fields {
  readonly value: Record<string, unknown>;
  #otherSpellings: Map<string, string[]> | undefined;

  constructor(value: Record<string, unknown>) {
    this.value = value;
    for (const key in value) {
      if (PLAIN_KEY.test(key)) continue;
      // Going through upper case also folds the long s, as Go does.
      const folded = key.toUpperCase().toLowerCase();
      this.#otherSpellings ??= new Map();
      const spellings = this.#otherSpellings.get(folded);
      if (spellings) spellings.push(key);
      else this.#otherSpellings.set(folded, [key]);
    }
  }

  get(name: string): unknown {
    if (this.#otherSpellings?.get(name.toLowerCase())?.some((key) => key !== name)) {
      throw malformed(`${name} is also spelled in another case, which some servers read and others ignore`);
    }
    return this.value[name] ?? undefined;
  }

  has(name: string): boolean {
    const value = this.get(name);
    return Array.isArray(value) ? value.length > 0 : value !== undefined;
  }

  text(name: string): string | undefined {
    const value = this.get(name);
    if (value === undefined || typeof value === "string") return value;
    throw malformed(`${name} must be a string`);
  }

  /** A short name from the protocol's vocabulary, which is therefore safe to repeat in a message. */
  word(name: string): string | undefined {
    const value = this.text(name);
    if (value === undefined || IDENTIFIER.test(value)) return value;
    throw malformed(`${name} must be a short name`);
  }

  model(): string {
    return modelName(this.get("model"));
  }

  flag(name: string): boolean {
    const value = this.get(name) ?? false;
    if (typeof value === "boolean") return value;
    throw malformed(`${name} must be true or false`);
  }

  integer(name: string, least = 1): number | undefined {
    const value = this.get(name);
    if (value === undefined || (typeof value === "number" && Number.isSafeInteger(value) && value >= least))
      return value;
    throw malformed(`${name} must be a whole number, at least ${least}`);
  }

  list(name: string): readonly unknown[] {
    const value = this.get(name) ?? NONE;
    if (Array.isArray(value)) return value;
    throw malformed(`${name} must be a list`);
  }

  object(name: string): Fields | undefined {
    const value = this.get(name);
    if (value === undefined) return undefined;
    if (isObject(value)) return this.child(value);
    throw malformed(`${name} must be an object`);
  }

  /** The objects in a member that may be text, one object or a list of either. */
  objects(name: string): readonly Fields[] {
    const value = this.get(name);
    if (typeof value !== "object") return NONE;
    const found: Fields[] = [];
    for (const item of Array.isArray(value) ? value : [value]) {
      if (Array.isArray(item)) throw malformed(`${name} must not hold a list within a list`);
      if (isObject(item)) found.push(this.child(item));
    }
    return found;
  }

  /** The members with these names, for a request to a counter. */
  pick(names: readonly string[]): Record<string, unknown> {
    return Object.fromEntries(names.map((name) => [name, this.get(name)]));
  }

  protected child(value: Record<string, unknown>): Fields {
    return new Fields(value);
  }
}

export function modelName(value: unknown): string {
  if (typeof value === "string" && value.length <= MAX_NAME_LENGTH && MODEL_NAME.test(value)) return value;
  throw malformed(`model must be a model's name: at most ${MAX_NAME_LENGTH} printable characters`);
}

export function malformed(problem: string): Refusal {
  return new Refusal("malformed", `The request is malformed: ${problem}.`);
}

/** A provider's JSON object, or undefined for anything else. */
export function parseReply(text: string): Record<string, unknown> | undefined {
  const value = parseOrUndefined(text);
  return isObject(value) ? value : undefined;
}

export function parseOrUndefined(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : NONE;
}
