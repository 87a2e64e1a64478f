import type { Mistake } from "./schema.js";

/** Standard Webhooks asks for at least 24 bytes, in base64. */
const SIGNING_SECRET = /^(whsec_)?([A-Za-z\d+/]{4}){8,}([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;

/** Neither value is ever quoted. A reference that is still unexpanded passes. */
export function webhookMistakes({ webhook, secret }: { webhook: string; secret?: string }, path: string[]): Mistake[] {
  const mistakes: Mistake[] = [];
  const report = (key: string, message: string) => mistakes.push({ path: [...path, key], message });
  if (!webhook.includes("${")) {
    const url = URL.canParse(webhook) ? new URL(webhook) : undefined;
    if (!url || !/^https?:$/.test(url.protocol)) report("webhook", "must start with https:// or http://");
    else if (url.username || url.password)
      report("webhook", "must have no user or password; each alert is signed instead");
  }
  if (secret !== undefined && !secret.includes("${") && !SIGNING_SECRET.test(secret)) {
    report(
      "secret",
      'must be whsec_ and 24 or more bytes in base64; make one with: echo "whsec_$(openssl rand -base64 32)"',
    );
  }
  return mistakes;
}
