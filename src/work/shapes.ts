import { z } from "zod";
import { MAX_AMOUNT_UNITS, MAX_FULL_NAME_BYTES } from "../core/limits.js";
import { SCALED_CURRENCY } from "../core/money.js";
import { Refusal } from "../core/refusal.js";
import {
  AGREEMENT_SCHEMA,
  type Agreement,
  type Offer,
  SUBMISSION_SCHEMA,
  type Submission,
  VERDICT_SCHEMA,
  type Verdict,
  type WorkTerms,
} from "./documents.js";

const hex = (digits: number) => z.string().regex(new RegExp(`^[0-9a-f]{${digits}}$`));
const [hash, key, signature] = [hex(64), hex(64), hex(128)];
const id = z.string().regex(/^work-[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
const address = z.string().regex(/^0x[\da-fA-F]{40}$/);
const time = z
  .int()
  .positive()
  .lt(2 ** 36);
const name = z
  .string()
  .max(MAX_FULL_NAME_BYTES)
  .refine((text) => text.isWellFormed());

// Strict throughout: a member that was signed and then ignored would be a term that nothing keeps.
const terms = z.strictObject({
  schema: z.literal(AGREEMENT_SCHEMA),
  id,
  buyer: z.strictObject({ agent: name, key }),
  provider: z.strictObject({ name, key }),
  evaluator: z.union([z.strictObject({ name, key }), z.strictObject({ name, command_hash: hash })]),
  input_hash: hash,
  amount: z.strictObject({ units: z.int().positive().max(MAX_AMOUNT_UNITS), currency: z.literal(SCALED_CURRENCY) }),
  escrow: z.strictObject({
    network: z.string().regex(/^eip155:\d{1,15}$/),
    contract: address,
    token: address,
    payer: address,
    payee: address,
    amount: z.string().regex(/^[1-9]\d{0,59}$/),
  }),
  submit_by: time,
  decide_by: time,
  refund_at: time,
});

const offer = z.strictObject({ terms, provider_signature: signature });

export const readTerms = reader<WorkTerms>("The terms", terms);
export const readOffer = reader<Offer>("The offer", offer);
export const readAgreement = reader<Agreement>("The agreement", offer.extend({ buyer_signature: signature }));

export const readSubmission = reader<Submission>(
  "The submission",
  z.strictObject({
    schema: z.literal(SUBMISSION_SCHEMA),
    agreement_id: id,
    agreement_hash: hash,
    output_hash: hash,
    signature,
  }),
);

export const readVerdict = reader<Verdict>(
  "The verdict",
  z.strictObject({
    schema: z.literal(VERDICT_SCHEMA),
    agreement_id: id,
    submission_hash: hash,
    decision: z.enum(["accepted", "rejected"]),
    evaluator_key: key,
    signature,
  }),
);

/** The message names a member of ours, and repeats nothing that was sent. */
function reader<Document>(what: string, shape: z.ZodType<Document>): (value: unknown) => Document {
  return (value) => {
    const { data, error } = shape.safeParse(value);
    if (!error) return data;
    const [{ code, path } = { code: "", path: [] }] = error.issues;
    const place = path.join(".") || "it";
    const problem = code === "unrecognized_keys" ? "has an unknown member" : "is missing or has the wrong form";
    throw new Refusal("malformed", `${what} cannot be read: ${place} ${problem}.`);
  };
}
