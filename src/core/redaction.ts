const REDACTED = "[redacted]";

/** Each secret as it is, in JSON and in a URL. The longest come first, since one may contain another. */
export function spellingsOf(secrets: string[], leastLength: number): string[] {
  const spellings = secrets
    .filter((secret) => secret.length >= leastLength)
    .flatMap((secret) => {
      const inJson = JSON.stringify(secret).slice(1, -1);
      return [secret, inJson, inJson.replaceAll("/", "\\/"), encodeURIComponent(secret)];
    });
  return [...new Set(spellings)].sort((a, b) => b.length - a.length);
}

const MASKED_WORD = /(?<![\w-])([\w-]*)(?:\*{2,}|\.{3,})([\w-]*)/g;
/** Fewer characters around a mask would match by chance, and tell nothing. */
const MIN_UNMASKED_LENGTH = 4;

/** Removes secrets that are quoted with their middle left out, like `sk-proj-****wxyz`. */
export function redactMasked(text: string, secrets: string[]): string {
  return text.replace(MASKED_WORD, (word, start: string, end: string) => {
    const isOfSecret = secrets.some((secret) => secret.startsWith(start) && secret.endsWith(end));
    return isOfSecret && start.length + end.length >= MIN_UNMASKED_LENGTH ? REDACTED : word;
  });
}

/** The same bytes, unless they hold a secret. Latin-1 maps each byte to a character, so they need not be valid text. */
export function redactBytes(bytes: Buffer, spellings: string[]): Buffer {
  if (!spellings.some((spelling) => bytes.includes(spelling))) return bytes;
  const asBytes = spellings.map((spelling) => Buffer.from(spelling).toString("latin1"));
  return Buffer.from(redact(bytes.toString("latin1"), asBytes), "latin1");
}

export function redact(text: string, spellings: string[]): string {
  return spellings.reduce((scrubbed, spelling) => scrubbed.replaceAll(spelling, REDACTED), text);
}
