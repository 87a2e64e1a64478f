import type { Ledger } from "../../ledger/ledger.js";
import type { Operation } from "../../ledger/operation.js";
import { headOf } from "../../ledger/rules/log.js";
import { defineTable } from "../../ledger/store.js";
import { originOf, signCheckpoint } from "../../receipts/checkpoint.js";
import { growTree, rootAt } from "./tree.js";

export interface SignedHead {
  size: number;
  note: string;
}

interface Latest extends SignedHead {
  id: "checkpoint";
  root: string;
}

const latest = defineTable<Latest>("log_heads");

/**
 * Signing is a write, so that the note is given out only once the store has made every receipt under it
 * durable. It gives nothing if the key has changed, since the handover would lie beyond the checkpoint.
 */
const sign: Operation<{ size: number; root: string; kernelKey: string }, SignedHead | undefined> = {
  name: "signCheckpoint",
  decide(context, { size, root, kernelKey }) {
    const head = headOf(context);
    if (head.kernelKey !== kernelKey) return undefined;
    const last = context.books.get(latest, "checkpoint");
    const note = signCheckpoint(originOf(head.ledgerId), { size, root: Buffer.from(root, "base64") }, context.signer);
    context.books.put(latest, last && last.size > size ? last : { id: "checkpoint", size, root, note });
    return { size, note };
  },
};

/** A signed checkpoint over every receipt so far. */
export async function checkpointNow(ledger: Ledger): Promise<SignedHead> {
  for (;;) {
    const last = await ledger.read(({ books }) => books.get(latest, "checkpoint"));
    const { receiptCount: size, kernelKey } = await ledger.read(headOf);
    if (last?.size === size) return last;
    await growTree(ledger, size);
    if (last && (await rootAt(ledger, last.size)).toString("base64") !== last.root) {
      throw new Error(`the ledger is damaged: its first ${last.size} receipts are not those of its last checkpoint`);
    }
    const signed = await ledger.commit(sign, {
      size,
      root: (await rootAt(ledger, size)).toString("base64"),
      kernelKey,
    });
    if (signed) return signed;
  }
}
