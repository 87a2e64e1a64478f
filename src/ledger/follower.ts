import { setImmediate as nextTurn } from "node:timers/promises";
import { FOLLOWER_PAGE_SIZE } from "../core/limits.js";
import type { Ledger } from "./ledger.js";
import type { Context, Operation, View } from "./operation.js";
import { headOf } from "./rules/log.js";
import { defineTable } from "./store.js";

/** How far into the log each follower has come, by its name. */
const cursors = defineTable<{ id: string; seq: number }>("cursors");

/** The receipts with `after < seq <= through`. */
export interface LogRange {
  after: number;
  through: number;
}

/** Something that is derived from the receipt log, off the call path. Each receipt is applied once, by whichever process is first. */
export interface Follower<Work> {
  name: string;
  /** Receipts up to this place are of no interest. */
  startAfter?: number;
  /** Does the slow part, without the write lock. Its result may be thrown away. */
  read(range: LogRange): Promise<Work>;
  /** A rule, committed together with the cursor. */
  apply(context: Context, work: Work): void;
}

export function positionOf({ books }: View, name: string): number {
  return books.get(cursors, name)?.seq ?? 0;
}

/** The part of the log that a follower has yet to apply. */
export function unreadRange(ledger: Ledger, name: string, startAfter = 0): Promise<LogRange> {
  return ledger.read((view) => ({
    after: Math.max(startAfter, positionOf(view, name)),
    through: headOf(view).receiptCount,
  }));
}

/** Applies the log as it stands now, a page at a time, letting other work in between. */
export async function catchUp<Work>(ledger: Ledger, follower: Follower<Work>, signal?: AbortSignal): Promise<void> {
  const advance = advanceOf(follower);
  let { after, through: end } = await unreadRange(ledger, follower.name, follower.startAfter);
  while (after < end && !signal?.aborted) {
    const range = { after, through: Math.min(end, after + FOLLOWER_PAGE_SIZE) };
    after = await ledger.commit(advance, { ...range, work: await follower.read(range) });
    await nextTurn();
  }
}

/** Gives the follower's new position, which is another's if that process applied the range first. */
function advanceOf<Work>(follower: Follower<Work>): Operation<LogRange & { work: Work }, number> {
  return {
    name: `follow ${follower.name}`,
    decide(context, { after, through, work }) {
      const position = Math.max(follower.startAfter ?? 0, positionOf(context, follower.name));
      if (position !== after) return position;
      follower.apply(context, work);
      context.books.put(cursors, { id: follower.name, seq: through });
      return through;
    },
  };
}
