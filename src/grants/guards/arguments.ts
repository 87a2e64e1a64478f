import { isObject } from "../../core/json.js";

/** How to tell one kind of value, such as a path, among the arguments of a tool that we know nothing about. */
export interface ArgumentKind {
  /** Matches the last word of an argument's name when its value is always of this kind. */
  names: RegExp;
  /** Whether a value under any other name is of this kind. */
  resembles(text: string): boolean;
}

export interface FoundArgument {
  /** The last word of its name, in lower case. */
  word: string;
  text: string;
}

/** Arguments that carry prose or a file's content, where `// a comment` is neither a path nor an address. */
const FREE_TEXT = /^(?:content|text|body|message|prompt|query|description|comment|title|code|diff|patch|string|str)s?$/;

/**
 * Every string of a kind, at any depth. An array's items go by the array's name. `named` are the arguments that the
 * operator says are of this kind: if there are any and the call has none of them, the result is undefined.
 */
export function findArguments(value: unknown, kind: ArgumentKind, named: string[]): FoundArgument[] | undefined {
  const found: FoundArgument[] = [];
  let hasNamed = named.length === 0;
  const visit = (item: unknown, name: string, word: string): void => {
    if (typeof item === "string") {
      const isNamed = named.includes(name);
      hasNamed ||= isNamed;
      if (isNamed || kind.names.test(word) || (!FREE_TEXT.test(word) && kind.resembles(item))) {
        found.push({ word, text: item });
      }
    } else if (Array.isArray(item)) {
      for (const member of item) visit(member, name, word);
    } else if (isObject(item)) {
      for (const [key, member] of Object.entries(item)) {
        if (kind.resembles(key)) found.push({ word: "", text: key });
        visit(member, key, lastWordOf(key));
      }
    }
  };
  visit(value, "", "");
  return hasNamed ? found : undefined;
}

/** `path` for `file_path`, `filePath`, `FILE-PATH` and `path2`. */
function lastWordOf(name: string): string {
  const words = name.slice(-64).match(/[A-Z]?[a-z]+|[A-Z]+s?(?![a-z])/g);
  return words?.at(-1)?.toLowerCase() ?? "";
}
