import type { PaymentPayload, PaymentRequirements } from "@x402/core/types";
import type { PrivateKeyAccount } from "viem";
import { sha256Hex } from "../../core/hash.js";
import { MAX_PURCHASE_REDIRECTS } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import { scalarText } from "../../core/text.js";
import type { Observation, PaymentAdapter } from "../adapter.js";
import { endingOf, sellerOfUrl, withHeaders } from "../paid-url.js";
import type { Offer } from "../purchases.js";
import type { Settlement } from "../rows.js";
import type { Exchange, SellerHttp, SellerReply, SellerRequest } from "../seller-http.js";
import type { Address, PaymentPolicy, X402Seller } from "../settings.js";
import type { Settlements } from "../settlements.js";
import { observeAuthorization, prepareTokenPayment, type TokenAuthorization } from "../token-authorization.js";
import { type Challenge, type Choice, choose, readChallenge } from "./challenge.js";
import { loadX402, type X402Packages } from "./packages.js";

const REDIRECTS = [301, 302, 303, 307, 308];

/** x402, as a buyer. The 402 challenge is the quote, and the chain is the only proof. */
export class X402Rail implements PaymentAdapter<TokenAuthorization> {
  readonly rail = "x402";

  constructor(
    private readonly policy: () => PaymentPolicy,
    private readonly http: SellerHttp,
    private readonly settlements: Settlements,
  ) {}

  observe(settlement: Settlement<TokenAuthorization>): Promise<Observation> {
    return observeAuthorization(this.policy(), settlement);
  }

  async offer(name: string, seller: X402Seller, asked: SellerRequest): Promise<Offer<SellerReply>> {
    const x402 = await loadX402();
    const { request, reply } = await this.#askUnpaid(name, seller, withHeaders(asked, seller.headers));
    if (reply.status !== 402) return { free: reply, contentHash: sha256Hex(reply.body) };
    const challenge = readChallenge(reply, x402);
    const choice = choose(challenge, seller, this.policy().settings, x402);
    const { account, terms, parties } = await prepareTokenPayment(
      this.policy(),
      choice.asset,
      choice.payee,
      choice.amount,
    );
    return {
      terms: { rail: this.rail, flow: "prepay", seller: name, ...terms },
      pay: async (holdId) => {
        const { header, nonce, validBefore } = await sign(account, challenge, choice, x402);
        const settlement = await this.settlements.open(holdId, { ...parties, nonce, validBefore });
        // Whatever comes back, even a redirect or a new price, the authorization goes nowhere else and no other is signed.
        const exchange = await this.http.send(withHeaders(request, header), seller.timeout);
        const observation = await this.#check(exchange, settlement, x402);
        const goods = exchange.kind === "answered" ? exchange : undefined;
        return { settlement, observation, ending: endingOf(exchange), goods };
      },
    };
  }

  async #askUnpaid(name: string, { timeout }: X402Seller, first: SellerRequest) {
    for (let request = first, hops = 0; hops <= MAX_PURCHASE_REDIRECTS; hops++) {
      const reply = await this.http.send(request, timeout);
      if (reply.kind !== "answered") throw new Refusal("not_sent", `The seller gave no price: ${reply.reason}.`);
      if (!REDIRECTS.includes(reply.status) || !reply.headers.location) return { request, reply };
      const url = URL.parse(String(reply.headers.location), request.url.href);
      if (!url || sellerOfUrl(this.policy().settings, url) !== name) {
        throw new Refusal("offer_refused", `The seller redirects outside the url of ${name}, which is not followed.`);
      }
      const becomesGet = reply.status === 303 || (reply.status < 303 && request.method === "POST");
      request = becomesGet ? { ...request, url, method: "GET", body: undefined } : { ...request, url };
    }
    throw new Refusal("offer_refused", `The seller redirects more than ${MAX_PURCHASE_REDIRECTS} times.`);
  }

  /** Without an explicit yes a payment is not settled, and a yes is only a reason to look at the chain now. */
  async #check(exchange: Exchange, settlement: Settlement, x402: X402Packages): Promise<Observation> {
    if (exchange.kind === "not_sent") return { status: "failed", reason: "the authorization never left" };
    const claim = exchange.kind === "answered" ? claimIn(exchange, x402) : undefined;
    const reference = /^0x[\da-f]{64}$/i.exec(scalarText(claim?.transaction))?.[0];
    if (claim?.success === true) return this.settlements.observe({ ...settlement, reference });
    return { status: "pending", reason: "the seller has not said that the payment settled" };
  }
}

function claimIn({ headers }: SellerReply, x402: X402Packages) {
  try {
    return x402.decodePaymentResponseHeader(String(headers["payment-response"] ?? headers["x-payment-response"]));
  } catch {
    return undefined;
  }
}

/** The scheme is called directly, since the packages' fetch wrapper may sign a second time. */
async function sign(account: PrivateKeyAccount, challenge: Challenge, choice: Choice, x402: X402Packages) {
  const { x402Version, resource, extensions } = challenge;
  const { requirement, asset, payee, validSeconds } = choice;
  const capped = { ...requirement, asset: asset.address, payTo: payee, maxTimeoutSeconds: validSeconds };
  const scheme = x402Version === 2 ? new x402.ExactEvmScheme(account) : new x402.ExactEvmSchemeV1(account);
  const signed = await scheme.createPaymentPayload(x402Version, capped as PaymentRequirements);
  const message = x402Version === 2 ? { ...signed, resource, extensions, accepted: requirement } : signed;
  const { nonce, validBefore } = signed.payload.authorization as { nonce: Address; validBefore: string };
  const encoded = x402.encodePaymentSignatureHeader(message as PaymentPayload);
  return {
    header: { [x402Version === 2 ? "payment-signature" : "x-payment"]: encoded },
    nonce,
    validBefore: Number(validBefore),
  };
}
