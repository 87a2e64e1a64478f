import { z } from "zod";
import { UsageError } from "../../../core/errors.js";
import { formatAmount } from "../../../core/money.js";
import { receiptPages, type StoredReceipt } from "../../../ledger/history.js";
import { charges, holds } from "../../../ledger/rows.js";
import type { Project } from "../../../project/project.js";
import { OUTCOMES, type Receipt, shortIdOf } from "../../../receipts/receipt.js";
import { checksOf, receiptChecks, receiptView, viewOf } from "../receipt-view.js";
import { AdminError, route } from "../route.js";
import {
  agentName,
  decimal,
  firstPage,
  note,
  PAGING,
  PAGING_BY_PLACE,
  pageSchema,
  recorded,
  text,
  time,
  typedMoney,
} from "../schemas.js";

const receiptDetail = receiptView.extend({
  checks: receiptChecks,
  hold_state: z.enum(["open", "unknown"]).optional().describe("Given while the call's hold is still in place."),
  charged_now: decimal.optional().describe("What the call costs after a later settlement, overrun or correction."),
});

export type ReceiptDetail = z.output<typeof receiptDetail>;

const id = text.describe("Either id of a receipt, or its call's hold or request id. An unambiguous prefix is enough.");

export const receiptRoutes = [
  route({
    id: "listReceipts",
    method: "GET",
    path: "/receipts",
    summary: "Receipts, newest first",
    input: z.strictObject({
      agent: agentName.optional(),
      outcome: z.enum(OUTCOMES).optional(),
      since: time.optional(),
      ...PAGING,
    }),
    output: pageSchema(receiptView),
    async handle({ since, limit, cursor, ...filter }, { project }) {
      const query = { ...filter, since: since === undefined ? since : new Date(since), before: cursor };
      const { items, next } = firstPage(
        await project.history.receipts({ ...query, limit: limit + 1 }),
        limit,
        shortIdOf,
      );
      return { items: items.map(viewOf), next };
    },
  }),
  route({
    id: "getReceipt",
    method: "GET",
    path: "/receipts/{id}",
    summary: "One receipt, with the result of every check",
    input: z.strictObject({ id }),
    output: receiptDetail,
    async handle({ id }, { project }) {
      const receipt = await project.history.receipt(id).catch((error) => {
        throw error instanceof UsageError ? new AdminError("not_found", error.message) : error;
      });
      const checks = checksOf(receipt, await project.keys.admitted());
      return { ...viewOf(receipt), checks, ...(await sinceSigning(project, receipt)) };
    },
  }),
  route({
    id: "correct",
    method: "POST",
    path: "/receipts/{id}/correct",
    summary: "Say what a finished call should have cost, or lower a top-up",
    input: z.strictObject({ id, amount: typedMoney, note }),
    output: recorded,
    handle: async ({ id, amount, note }, { project }) => ({ receipt: await project.correct(id, amount, note) }),
  }),
  route({
    id: "exportReceipts",
    method: "GET",
    path: "/export",
    summary: "Every receipt in log order, each as its canonical JSON, until a page is empty",
    input: z.strictObject({ cursor: PAGING_BY_PLACE.cursor }),
    output: pageSchema(z.string()),
    async handle({ cursor }, { project }) {
      const { value: page } = await receiptPages(project.ledger, cursor).next();
      const stored: StoredReceipt[] = page ?? [];
      return { items: stored.map(({ json }) => json), next: stored.at(-1)?.seq.toString() };
    },
  }),
];

async function sinceSigning({ ledger }: Project, { metadata }: Receipt) {
  const holdId = metadata?.budget_authority?.hold_id;
  if (holdId === undefined) return {};
  return ledger.read(({ books }) => {
    const cost = books.get(charges, holdId)?.cost;
    return { hold_state: books.get(holds, holdId)?.state, charged_now: cost === undefined ? cost : formatAmount(cost) };
  });
}
