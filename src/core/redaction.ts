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

export function redact(text: string, spellings: string[]): string {
  return spellings.reduce((scrubbed, spelling) => scrubbed.replaceAll(spelling, REDACTED), text);
}
