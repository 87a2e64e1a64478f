import { z } from "zod";
import type { PairHealth } from "../../../payments/rates.js";
import { SETTLEMENT_STATUSES } from "../../../payments/rows.js";
import type { PaymentStatus } from "../../../payments/status.js";
import type { SettlementReport } from "../../../payments/verifier.js";
import { NO_INPUT, route } from "../route.js";
import { agentName, decimal, documentOf, firstPage, PAGING, pageSchema, text } from "../schemas.js";

const payment = documentOf<PaymentStatus>("A payment, with its quoted, observed and charged cost.", {
  id: z.string(),
  status: z.enum(SETTLEMENT_STATUSES),
  quoted: decimal,
  observed: decimal.optional(),
  charged: decimal,
  held: decimal,
  mismatches: z.array(z.string()),
});

export const paymentRoutes = [
  route({
    id: "listPayments",
    method: "GET",
    path: "/payments",
    summary: "List payments, newest first",
    input: z.strictObject({
      status: z.enum(SETTLEMENT_STATUSES).optional(),
      agent: agentName.optional(),
      mismatched: z
        .enum(["true", "false"])
        .optional()
        .describe("Only where the quote, the rail and the ledger disagree."),
      ...PAGING,
    }),
    output: pageSchema(payment),
    async handle({ limit, cursor, mismatched, ...filter }, { project }) {
      const query = { ...filter, mismatched: mismatched === "true", before: cursor, limit: limit + 1 };
      return firstPage(await project.payments.list(query), limit, ({ id }) => id);
    },
  }),
  route({
    id: "checkPayments",
    method: "POST",
    path: "/payments/check",
    summary: "Ask the rails about every pending payment now",
    input: NO_INPUT,
    output: z.object({ items: z.array(payment) }),
    handle: async (_input, { project }) => ({ items: await project.payments.check() }),
  }),
  route({
    id: "verifyPayment",
    method: "POST",
    path: "/payments/{id}/verify",
    summary: "Check a payment's receipts, and ask its rail afresh",
    input: z.strictObject({ id: text }),
    output: documentOf<SettlementReport>("Evidence that admits no call.", { verified: z.boolean() }),
    handle: ({ id }, { project }) => project.payments.verify(id),
  }),
  route({
    id: "listRates",
    method: "GET",
    path: "/rates",
    summary: "List each currency's rate in US dollars, and its health",
    input: NO_INPUT,
    output: z.object({ items: z.array(documentOf<PairHealth>("Advisory.", { base: z.string(), status: z.string() })) }),
    handle: async (_input, { project }) => ({ items: await project.payments.rates() }),
  }),
];
