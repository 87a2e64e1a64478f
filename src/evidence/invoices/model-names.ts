import { withoutSnapshot } from "../../models/pricing/catalogue.js";

export interface BilledName {
  /** The same for every spelling of one model. */
  key: string;
  shown: string;
  isModel: boolean;
}

/** What an export that is not grouped by model bills everything under. */
const UNNAMED = "(unnamed)";

/**
 * OpenAI bills `gpt-4o-2024-08-06, cached input`, and Anthropic `Claude Haiku 3.5` or
 * `Claude Haiku 3.5 Usage - Input Tokens`, for what is called as `gpt-4o` or `claude-3-5-haiku-latest`.
 */
export function billedName(text: string): BilledName {
  const [name = ""] = text
    .replace(/^.*\|\s*/s, "")
    .replace(/\s+/g, " ")
    .split(/,| usage\b/i);
  const plain = withoutSnapshot(name.trim().toLowerCase());
  const words = plain.split(/[\s._-]+/).filter(Boolean);
  if (words.length === 0) return { key: "", shown: UNNAMED, isModel: false };
  const isModel = /\d/.test(plain) || !plain.includes(" ");
  if (words[0] !== "claude") return { key: words.join("-"), shown: plain, isModel };
  // Anthropic has put the version both before and after the family's name, and writes 4 as 4-0 too.
  const isNumber = (word: string) => /^\d+$/.test(word);
  const ordered = [...words.filter((word) => !isNumber(word)), ...words.filter(isNumber)];
  return { key: ordered.join("-").replace(/-0$/, ""), shown: plain, isModel };
}
