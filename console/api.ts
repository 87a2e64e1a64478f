import { ADMIN_REQUEST_MS } from "../src/core/limits.js";
import { type Query, withQuery } from "./router.js";
import { Store } from "./store.js";

const SESSION_ITEM = "chio-session";

/** The browser keeps only this expiring session. Unlike a cookie, it is hidden from other ports of the same host. */
export const session = new Store(localStorage.getItem(SESSION_ITEM));
addEventListener("storage", () => session.set(localStorage.getItem(SESSION_ITEM)));

/** Why the sign-in form is showing, if there is more to say than that nobody has signed in. */
export const signInNotice = new Store<string | undefined>(undefined);

/** Rises with every action, so that whatever is on screen is read again. */
export const actionCount = new Store(0);

export class ApiError extends Error {
  /** `status` is 0 if there was no answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function get<Answer>(path: string, query?: Query): Promise<Answer> {
  return send("GET", withQuery(path, query));
}

export function post<Answer>(path: string, body: object = {}): Promise<Answer> {
  return send<Answer>("POST", path, body).finally(() => actionCount.set(actionCount.value + 1));
}

export async function signIn(credential: string): Promise<void> {
  keepSession((await send<{ session: string }>("POST", "/sign-in", {}, credential)).session);
  signInNotice.set(undefined);
}

export async function signOut(): Promise<void> {
  // If the gateway cannot be told, the browser still forgets the session, which then expires.
  await send("POST", "/sign-out", {}).catch(() => {});
  keepSession(null);
}

function keepSession(token: string | null): void {
  if (token === null) localStorage.removeItem(SESSION_ITEM);
  else localStorage.setItem(SESSION_ITEM, token);
  session.set(token);
}

async function send<Answer>(method: string, path: string, body?: object, token = session.value): Promise<Answer> {
  const response = await fetch(`admin/v1${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(ADMIN_REQUEST_MS),
  }).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (response?.ok && answer) return answer;
  if (response?.status === 401 && token === session.value) {
    signInNotice.set("Your session has ended. Sign in again to go on.");
    keepSession(null);
  }
  if (response && answer?.error?.message) throw new ApiError(response.status, answer.error.message);
  const advice = method === "GET" ? "Is chio serve still running?" : "Look at the receipts before you try again.";
  throw new ApiError(0, `The gateway did not answer. ${advice}`);
}
