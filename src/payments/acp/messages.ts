import { z } from "zod";

/** The parts of ACP's messages that a buyer reads. Ids and statuses go on receipts, so their form is bounded. */

export const ACP_VERSION = "2026-04-17";

const id = z.string().regex(/^\w[\w.:#=+/-]{0,199}$/);
const word = z.string().regex(/^\w{1,40}$/);
const totals = z.array(z.looseObject({ type: z.string(), amount: z.int() }));

const orderSchema = z.looseObject({
  id,
  checkout_session_id: id,
  status: word.optional(),
  adjustments: z
    .array(z.looseObject({ type: z.string(), status: z.string().optional(), amount: z.int().optional() }))
    .optional(),
});

export const sessionSchema = z.looseObject({
  id,
  status: word,
  currency: z.string(),
  totals,
  line_items: z.array(z.looseObject({ id: z.string() })).default([]),
  fulfillment_options: z.array(z.looseObject({ id: z.string(), type: z.string() })).default([]),
  capabilities: z
    .looseObject({
      payment: z.looseObject({ handlers: z.array(z.looseObject({ id: z.string(), name: z.string() })) }).optional(),
    })
    .optional(),
  messages: z.array(z.looseObject({ code: word.optional().catch(undefined) })).default([]),
  order: orderSchema.optional(),
});

export const tokenSchema = z.looseObject({ id: z.string().min(1) });
/** The schema requires an order's id, and the published events leave it out. */
export const eventSchema = z.looseObject({ type: z.string(), data: orderSchema.partial({ id: true }) });

export type Session = z.output<typeof sessionSchema>;
export type Order = z.output<typeof orderSchema>;
export type OrderUpdate = z.output<typeof eventSchema>["data"];

const text = z.string().min(1);

export const checkoutArguments = z.strictObject({
  seller: text.describe("The name of a listed merchant."),
  line_items: z
    .array(z.strictObject({ id: text }))
    .min(1)
    .describe("The merchant's item ids, one entry for each piece."),
  buyer: z.looseObject({ email: text }).optional().describe("An ACP Buyer."),
  fulfillment_details: z
    .looseObject({})
    .optional()
    .describe("ACP FulfillmentDetails: name, email, phone_number, address."),
  fulfillment_option_id: text.optional().describe("One of the merchant's ways to deliver. Otherwise it chooses."),
  coupons: z.array(text).optional(),
  max_price: z.string().optional().describe("The most to pay, like USD 25."),
});

export type Cart = z.output<typeof checkoutArguments>;

/** In minor units, or undefined unless there is exactly one total, and it is not negative. */
export function totalOf({ totals }: Session): number | undefined {
  const [total, another] = totals.filter(({ type }) => type === "total");
  return total && !another && total.amount >= 0 ? total.amount : undefined;
}

/** ISO 4217's minor units, where they are not hundredths. `Intl` gives the digits in everyday use, which differ. */
export function minorDigitsOf(currency: string): number {
  if (/^(BIF|CLP|DJF|GNF|ISK|JPY|KMF|KRW|PYG|RWF|UGX|VND|VUV|XAF|XOF|XPF)$/.test(currency)) return 0;
  return /^(BHD|IQD|JOD|KWD|LYD|OMR|TND)$/.test(currency) ? 3 : 2;
}
