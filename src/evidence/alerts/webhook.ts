import { Webhook } from "standardwebhooks";
import { request } from "undici";
import { codeOf } from "../../core/errors.js";
import { ALERT_ANSWER_MS } from "../../core/limits.js";
import { printable } from "../../core/text.js";
import { isoTime } from "../../ledger/windows.js";
import type { Alert, Failure } from "./outbox.js";

export interface Receiver {
  url: string;
  format?: "json" | "slack";
  /** Each gives a signature, and a receiver needs to know only one. */
  secrets: string[];
}

/** Makes one attempt. A redirect is a failure, since following it would give the alert to whoever it names. */
export async function send(receiver: Receiver, alert: Alert, stop?: AbortSignal): Promise<Failure | undefined> {
  const isSlack = (receiver.format ?? formatOf(receiver.url)) === "slack";
  const body = JSON.stringify(isSlack ? slackMessage(alert) : standardPayload(alert));
  const now = new Date();
  const headers = {
    "content-type": "application/json",
    "webhook-id": alert.id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": receiver.secrets.map((secret) => new Webhook(secret).sign(alert.id, now, body)).join(" "),
  };
  const attempt = new AbortController();
  const abort = () => attempt.abort();
  const timer = setTimeout(abort, ALERT_ANSWER_MS);
  stop?.addEventListener("abort", abort);
  try {
    const answer = await request(receiver.url, { method: "POST", headers, body, signal: attempt.signal, reset: true });
    answer.body.on("error", () => {}).destroy();
    if (answer.statusCode >= 200 && answer.statusCode < 300) return undefined;
    const retryAfterMs = Number(answer.headers["retry-after"]) * 1000 || undefined;
    return { reason: `the webhook answered ${answer.statusCode}`, retryAfterMs };
  } catch (error) {
    // Only the code, since a message can quote the URL.
    const cause = attempt.signal.aborted ? "did not answer in time" : `could not be reached (${codeOf(error)})`;
    return { reason: `the webhook ${cause}` };
  } finally {
    clearTimeout(timer);
    stop?.removeEventListener("abort", abort);
  }
}

function formatOf(url: string): Receiver["format"] {
  return /^hooks\.slack(-gov)?\.com$/.test(new URL(url).hostname) ? "slack" : "json";
}

function standardPayload({ type, atMs, summary, data }: Alert) {
  return { type, timestamp: isoTime(atMs), data: { summary, ...data } };
}

/** Slack reads `<!channel>` as a mention and `<url|words>` as a link, and an agent chooses some of this text. */
function slackMessage({ summary }: Alert) {
  const text = printable(summary).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return { text, mrkdwn: false, parse: "none", unfurl_links: false, unfurl_media: false };
}
