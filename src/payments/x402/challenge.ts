import { z } from "zod";
import { memberAt } from "../../core/json.js";
import { JsonDocument } from "../../core/json-document.js";
import { Refusal } from "../../core/refusal.js";
import { ifValid } from "../arguments.js";
import type { SellerReply } from "../seller-http.js";
import type { Address, AssetSettings, PaymentSettings, X402Seller } from "../settings.js";
import type { X402Packages } from "./packages.js";

const challengeSchema = z.looseObject({
  x402Version: z.literal([1, 2]),
  accepts: z.array(z.record(z.string(), z.unknown())).min(1),
});

const address = z
  .string()
  .regex(/^0x[\da-f]{40}$/i)
  .toLowerCase();
const requirementSchema = z.object({
  network: z.string(),
  asset: address,
  payTo: address,
  amount: z.string().regex(/^[1-9]\d{0,59}$/),
  maxTimeoutSeconds: z.int().positive(),
  extra: z.object({ name: z.string().min(1), version: z.string().min(1) }),
});

export type Challenge = z.output<typeof challengeSchema>;

/** One of a seller's ways to be paid that the config allows. */
export interface Choice {
  /** As the seller wrote it, since it must be echoed. */
  requirement: Record<string, unknown>;
  asset: AssetSettings;
  payee: Address;
  amount: string;
  validSeconds: number;
}

export function readChallenge(reply: SellerReply, x402: X402Packages): Challenge {
  const challenge = ifValid(challengeSchema, statedIn(reply, x402));
  if (challenge) return challenge;
  throw new Refusal("offer_refused", "The seller answered 402 with no x402 challenge of version 1 or 2.");
}

/** Version 2 puts the challenge in a header, and version 1 in the body. */
function statedIn({ headers, body }: SellerReply, x402: X402Packages): unknown {
  const header = headers["payment-required"];
  try {
    return header ? x402.decodePaymentRequiredHeader(String(header)) : new JsonDocument(body).value;
  } catch {
    return undefined;
  }
}

/** The lowest price in the first of the seller's listed assets that is on offer. */
export function choose(
  challenge: Challenge,
  seller: X402Seller,
  settings: PaymentSettings,
  x402: X402Packages,
): Choice {
  const assets = seller.assets.flatMap((name) => settings.assets[name] ?? []);
  const isOn = (network: string, { network: name }: AssetSettings) => {
    const chainId = settings.networks[name]?.chain_id;
    return challenge.x402Version === 2
      ? network === `eip155:${chainId}`
      : memberAt(x402.EVM_NETWORK_CHAIN_ID_MAP, network) === chainId;
  };
  const judged = challenge.accepts.map((requirement): Choice | string => {
    const method = memberAt(requirement, "extra", "assetTransferMethod") ?? "eip3009";
    if (requirement.scheme !== "exact") return `the scheme ${nameOf(requirement.scheme)} is not supported`;
    if (method !== "eip3009") return `the transfer method ${nameOf(method)} is not supported`;
    const amount = challenge.x402Version === 2 ? requirement.amount : requirement.maxAmountRequired;
    const data = ifValid(requirementSchema, { ...requirement, amount });
    if (!data) return "its terms are not those of an EVM token payment";
    const asset = assets.find((it) => it.address === data.asset && isOn(data.network, it));
    if (!asset) return `the asset ${data.asset} on ${nameOf(data.network)} is not listed for it`;
    const payee = data.payTo as Address;
    if (seller.pay_to && !seller.pay_to.includes(payee)) return `the payee ${payee} is not under its pay_to`;
    const validSeconds = Math.min(data.maxTimeoutSeconds, Math.floor(seller.max_validity / 1000));
    return { requirement, asset, payee, amount: data.amount, validSeconds };
  });
  const [best] = judged
    .filter((it) => typeof it !== "string")
    .sort((a, b) => assets.indexOf(a.asset) - assets.indexOf(b.asset) || Number(BigInt(a.amount) - BigInt(b.amount)));
  if (best) return best;
  throw new Refusal("offer_refused", `The seller cannot be paid: ${[...new Set(judged)].slice(0, 3).join("; ")}.`);
}

/** A seller's word goes on a receipt only if it is plainly a name. */
function nameOf(value: unknown): string {
  return typeof value === "string" && /^[\w:-]{1,40}$/.test(value) ? value : "that it names";
}
