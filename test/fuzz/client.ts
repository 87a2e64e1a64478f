import { Agent, request } from "undici";
import { onTestFinished, vi } from "vitest";
import { checkMessage } from "./harness.js";

/**
 * Sends to the test's own server, and throws if that fails, logs an error, or repeats a secret in a refusal. With
 * `blamingOthers`, it may say that a seller failed.
 */
export function clientOf(url, { blamingOthers = false } = {}) {
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  const dispatcher = new Agent();
  onTestFinished(() => {
    logged.mockRestore();
    return dispatcher.destroy();
  });
  return async (key, path, body, moreHeaders = {}) => {
    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json", ...moreHeaders };
    const answer = await request(url + path, { method: body ? "POST" : "GET", headers, body, dispatcher });
    const text = await answer.body.text();
    const [error] = logged.mock.calls.splice(0).flat();
    const kind = path.slice(0, 20);
    if (error instanceof Error) throw Object.assign(error, { kind });
    const isOthersFault = blamingOthers && /"code":"(not_sent|outcome_unknown)"/.test(text);
    if (answer.statusCode >= 500 && !isOthersFault)
      throw Object.assign(new Error(`${path} gave ${answer.statusCode}: ${text}`), { kind });
    if (answer.statusCode < 300) return text;
    checkMessage(text);
    return undefined;
  };
}

/** A name that is used again would only ever be refused as a repeat. */
export function unique(bytes, count) {
  return Buffer.from(bytes.toString("latin1").replaceAll("UNIQUE", `u${count}`), "latin1");
}

/** `bodies` are pairs of a path and a sample. */
export function posting(send, bodies) {
  const paths = new Map(bodies.map(([path, body]) => [body, path]));
  let count = 0;
  return { samples: [...paths.keys()], check: (bytes, sample) => send(paths.get(sample), unique(bytes, count++)) };
}
