import { CONSOLE_SESSION_MS } from "../../core/limits.js";
import type { Operation, View } from "../operation.js";
import { type Key, keys } from "../rows.js";
import { recordEvent } from "./log.js";

/**
 * A session is filed with the control tokens, so that revoking those ends it too. Its id has a
 * prefix, so that nothing which looks up a key by its hash, unaware of expiry, can find it.
 */
interface Session extends Key {
  expiresMs?: number;
}

const PREFIX = "session:";

/** Gives the time at which the new session ends. */
export const openSession: Operation<{ hash: string }, number> = {
  name: "openSession",
  decide(context, { hash }) {
    const { books, nowMs } = context;
    const others: Session[] = books.select(keys, "id > ? AND id < ?", PREFIX, `${PREFIX}~`);
    for (const { id, expiresMs = 0 } of others) if (expiresMs <= nowMs) books.delete(keys, id);
    const expiresMs = nowMs + CONSOLE_SESSION_MS;
    const session: Session = { id: PREFIX + hash, role: "control", holder: "", epoch: 0, expiresMs };
    books.put(keys, session);
    recordEvent(context, { type: "key_issued", summary: "the operator signed in to the console" });
    return expiresMs;
  },
};

export const closeSession: Operation<{ hash: string }, void> = {
  name: "closeSession",
  decide(context, { hash }) {
    if (!isLiveSession(context, hash)) return;
    context.books.delete(keys, PREFIX + hash);
    recordEvent(context, { type: "revoked", summary: "the operator signed out of the console" });
  },
};

export function isLiveSession({ books, nowMs }: View, hash: string): boolean {
  const session: Session | undefined = books.get(keys, PREFIX + hash);
  return nowMs < (session?.expiresMs ?? 0);
}
