import { sha256Hex } from "../../core/hash.js";
import { CLOCK_SLACK_SECONDS } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import type { Ledger } from "../../ledger/ledger.js";
import type { Observation, PaymentAdapter } from "../adapter.js";
import type { Offer, Payment } from "../purchases.js";
import type { Settlement } from "../rows.js";
import type { SellerHttp } from "../seller-http.js";
import type { AcpSeller, PaymentPolicy } from "../settings.js";
import type { Settlements } from "../settlements.js";
import { AcpClient, type Allowance, type Answer } from "./client.js";
import { type Cart, minorDigitsOf, type Order, type Session, totalOf } from "./messages.js";
import { claimSession, recordOrder, settlementOfSession } from "./orders.js";
import { readOrderEvent } from "./webhook.js";

/** The token itself is never stored. */
type Checkout = { sessionId: string; expiresAtMs: number };

const CARD_HANDLER = "dev.acp.tokenized.card";
const AWAITING_BUYER = [
  "incomplete",
  "not_ready_for_payment",
  "ready_for_payment",
  "authentication_required",
  "requires_escalation",
];

/** The Agentic Commerce Protocol, as a buyer. The session's total is the quote, and the token can take no more. */
export class AcpRail implements PaymentAdapter<Checkout> {
  readonly rail = "acp";

  constructor(
    private readonly policy: () => PaymentPolicy,
    private readonly http: SellerHttp,
    private readonly settlements: Settlements,
    private readonly ledger: Ledger,
  ) {}

  /** Even a cancelled session leaves its token with the merchant, so nothing fails before the token has expired. */
  async observe(settlement: Settlement<Checkout>): Promise<Observation> {
    const { sessionId, expiresAtMs } = settlement.details;
    const hasLapsed = Date.now() >= expiresAtMs + CLOCK_SLACK_SECONDS * 1000;
    const seller = this.#merchant(settlement.seller);
    if (!seller) return { status: "pending", reason: "the merchant is no longer in the config", hasLapsed };
    const client = new AcpClient(this.http, seller);
    let answer = await client.session(sessionId);
    if (hasLapsed && AWAITING_BUYER.includes(answer.value?.status ?? ""))
      answer = await client.session(sessionId, "/cancel", {});
    if (hasLapsed && ["canceled", "expired"].includes(answer.value?.status ?? "")) {
      return { status: "failed", reason: "the token expired, and the merchant closed the session with no order" };
    }
    return observationOf(answer, settlement, hasLapsed);
  }

  async offer(cart: Cart): Promise<Offer<Order>> {
    const seller = this.#merchant(cart.seller);
    if (!seller) throw new Refusal("offer_refused", "That is not an ACP merchant under payments.sellers.");
    const client = new AcpClient(this.http, seller);
    const { line_items, buyer, fulfillment_details, coupons } = cart;
    const currency = seller.currency.toLowerCase();
    const created = sessionIn(
      await client.create({ line_items, buyer, fulfillment_details, coupons, currency, capabilities: {} }),
    );
    const decline = () => client.session(created.id, "/cancel", {});
    try {
      const { amount, handlerId } = priceOf(await withDelivery(client, created, cart.fulfillment_option_id), seller);
      const price = { amount: String(amount), decimals: minorDigitsOf(seller.currency), currency: seller.currency };
      const terms = { rail: this.rail, flow: "prepay", seller: cart.seller, payee: seller.merchant_id, price } as const;
      const allowance = () => ({ sessionId: created.id, amount, expiresAtMs: Date.now() + seller.max_validity });
      return { terms, decline, pay: (holdId) => this.#pay(client, cart, holdId, allowance(), handlerId) };
    } catch (error) {
      await decline();
      throw error;
    }
  }

  /** A merchant's event can only speak of a payment that a hold already backs. */
  async receive(name: string, signature: unknown, body: Buffer): Promise<void> {
    const order = readOrderEvent(this.#merchant(name)?.webhook_secret, signature, body);
    const settlement = await this.ledger.read((view) => settlementOfSession(view, name, order.checkout_session_id));
    if (!settlement) return;
    if (settlement.status === "pending" && order.status !== "canceled") {
      // The session has the amount. If it cannot be read, the signed order is enough to charge the price.
      const observed = await this.settlements.observe(settlement);
      await this.settlements.record(
        settlement,
        observed.status === "settled" || !order.id
          ? observed
          : { status: "settled", reference: order.id, isDelivered: true },
      );
    }
    await this.ledger.commit(recordOrder, { holdId: settlement.id, order });
  }

  async #pay(
    client: AcpClient,
    cart: Cart,
    holdId: string,
    allowance: Allowance,
    handler_id: string,
  ): Promise<Payment<Order>> {
    const { sessionId, expiresAtMs } = allowance;
    const settlement = await this.settlements.open(holdId, { sessionId, expiresAtMs }, sessionId);
    const unpaid = (reason: string): Payment<Order> => ({
      settlement,
      observation: { status: "failed", reason },
      ending: { kind: "not_sent", reason },
    });
    if (!(await this.ledger.commit(claimSession, { seller: cart.seller, sessionId, holdId }))) {
      return unpaid("the merchant gave the session of an earlier purchase");
    }
    const token = await client.delegate(allowance);
    if (!token.value) {
      await client.session(sessionId, "/cancel", {});
      return unpaid(`the vault gave no token, as ${token.reason}`);
    }
    const instrument = { type: "card", credential: { type: "spt", token: token.value.id } };
    const answer = await client.session(sessionId, "/complete", {
      buyer: cart.buyer,
      payment_data: { handler_id, instrument },
    });
    if (!answer.value && !answer.isSent) return unpaid(`the token never left, as ${answer.reason}`);
    const observation = observationOf(answer, settlement, false);
    if (observation.status !== "settled")
      return { settlement, observation, ending: { kind: "undelivered", reason: observation.reason } };
    const ending = { kind: "delivered", contentHash: sha256Hex(JSON.stringify(answer.value?.order)) } as const;
    return { settlement, observation, ending, goods: answer.value?.order };
  }

  #merchant(name: string): AcpSeller | undefined {
    const policy = this.policy();
    return policy.settings.sellers[name]?.rail === "acp" ? (policy.seller(name) as AcpSeller) : undefined;
  }
}

function sessionIn(answer: Answer<Session>): Session {
  if (answer.value) return answer.value;
  const code = /HTTP 4(?!08|29)/.test(answer.reason) ? "offer_refused" : "not_sent";
  throw new Refusal(code, `The merchant gave no price: ${answer.reason}.`);
}

async function withDelivery(client: AcpClient, session: Session, optionId: string | undefined): Promise<Session> {
  if (optionId === undefined) return session;
  const option = session.fulfillment_options.find(({ id }) => id === optionId);
  if (!option) throw new Refusal("offer_refused", "The merchant has no such fulfillment_option_id for this cart.");
  const selected = { type: option.type, option_id: option.id, item_ids: session.line_items.map(({ id }) => id) };
  return sessionIn(await client.session(session.id, "", { selected_fulfillment_options: [selected] }));
}

function priceOf(session: Session, { currency }: AcpSeller): { amount: number; handlerId: string } {
  const refuse = (why: string) => new Refusal("offer_refused", `The merchant cannot be paid: ${why}.`);
  if (session.status !== "ready_for_payment") throw refuse(describeSession(session));
  if (session.currency.toUpperCase() !== currency) throw refuse(`its price is not in ${currency}`);
  const amount = totalOf(session);
  if (amount === undefined) throw refuse("its session has no single total");
  const handler = session.capabilities?.payment?.handlers.find(({ name }) => name === CARD_HANDLER);
  if (!handler) throw refuse(`it has no payment handler ${CARD_HANDLER}`);
  return { amount, handlerId: handler.id };
}

function observationOf(answer: Answer<Session>, { price }: Settlement, hasLapsed: boolean): Observation {
  if (!answer.value) return { status: "pending", reason: answer.reason, hasLapsed };
  const { status, order } = answer.value;
  if (status !== "completed" || !order) return { status: "pending", reason: describeSession(answer.value), hasLapsed };
  // The token could take no more than the price, so a higher total is only a claim.
  const amount = Math.min(totalOf(answer.value) ?? Number.POSITIVE_INFINITY, Number(price.amount));
  return { status: "settled", reference: order.id, amount: String(amount), isDelivered: true };
}

function describeSession({ status, messages }: Session): string {
  const codes = messages.flatMap(({ code }) => code ?? []).slice(0, 3);
  return `the session is ${status}${codes.length > 0 ? ` (${codes.join(", ")})` : ""}`;
}
