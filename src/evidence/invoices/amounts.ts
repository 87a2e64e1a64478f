import { UsageError } from "../../core/errors.js";
import { MAX_AMOUNT_UNITS } from "../../core/limits.js";
import { UNITS_PER_DOLLAR } from "../../core/money.js";

export type DecimalMark = "." | ",";

export interface Amount {
  /** With any fraction of a unit, so that many small rows add up. */
  units: number;
  /** Whether it could have been rounded to cents. */
  isWholeCents: boolean;
}

const NO_AMOUNT = /^(|-+|[–—]|n\/?a|null|none)$/i;
const NUMBER = {
  ".": /^(?=\.?\d)(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?(e[+-]?\d+)?$/i,
  ",": /^(?=,?\d)(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[+-]?\d+)?$/i,
};

/** Takes off the currency, the sign in any of its places, and spaces or apostrophes between thousands. */
function split(text: string): { digits: string; sign: number } {
  const bare = text.replace(/us\$|usd|\$|\s|['’]/gi, "");
  const negative = /^[-−–](.+)$|^(.+)-$|^\((.+)\)$/.exec(bare)?.slice(1).find(Boolean);
  return { digits: negative ?? bare.replace(/^\+/, ""), sign: negative === undefined ? 1 : -1 };
}

/** The mark that the column's own values leave no doubt of, if there is one. */
export function decimalMarkOf(texts: string[]): DecimalMark | undefined {
  for (const text of texts) {
    const { digits } = split(text);
    const [isPoint, isComma] = [NUMBER["."].test(digits), NUMBER[","].test(digits)];
    if (isPoint !== isComma) return isPoint ? "." : ",";
  }
  return undefined;
}

/** `pointIsUsual` says to take 1.234 as a decimal even if nothing else in the file shows its mark. */
export function parseAmount(
  text: string,
  { mark, pointIsUsual, isCents }: { mark: DecimalMark | undefined; pointIsUsual: boolean; isCents: boolean },
): Amount | undefined {
  const { digits, sign } = split(text);
  if (NO_AMOUNT.test(digits)) return undefined;
  if (!NUMBER[mark ?? "."].test(digits)) {
    throw new UsageError(`is not an amount of US dollars${mark ? ` with "${mark}" before its decimals` : ""}`);
  }
  if (!mark && (pointIsUsual ? /,/ : /[.,]/).test(digits)) {
    throw new UsageError("could have decimals or thousands; say which with --decimal-mark . or --decimal-mark ,");
  }
  const value = Number(mark === "," ? digits.replaceAll(".", "").replace(",", ".") : digits.replaceAll(",", ""));
  const units = sign * value * (isCents ? UNITS_PER_DOLLAR / 100 : UNITS_PER_DOLLAR);
  if (Math.abs(units) > MAX_AMOUNT_UNITS) throw new UsageError("is too large for an amount of money");
  return { units, isWholeCents: Math.round(units) % (UNITS_PER_DOLLAR / 100) === 0 };
}
