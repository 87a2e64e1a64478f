import { randomUUID } from "node:crypto";
import type { z } from "zod";
import { outlineOf } from "../../core/json-outline.js";
import { redact, spellingsOf } from "../../core/redaction.js";
import { ifValid } from "../arguments.js";
import { isSuccess, MIN_REDACTED_LENGTH, type SellerHttp } from "../seller-http.js";
import type { AcpSeller } from "../settings.js";
import { ACP_VERSION, type Session, sessionSchema, tokenSchema } from "./messages.js";

export type Answer<Value> = { value: Value } | { value?: undefined; reason: string; isSent: boolean };

export interface Allowance {
  sessionId: string;
  amount: number;
  expiresAtMs: number;
}

/** One merchant and the vault that keeps the card. Nothing is retried, since ACP runs a retry after a 5xx afresh. */
export class AcpClient {
  constructor(
    private readonly http: SellerHttp,
    private readonly seller: AcpSeller,
  ) {}

  create(body: object): Promise<Answer<Session>> {
    return this.#send(this.seller, "/checkout_sessions", sessionSchema, body);
  }

  /** With no body it reads the session. */
  async session(id: string, action: "" | "/complete" | "/cancel" = "", body?: object): Promise<Answer<Session>> {
    const answer = await this.#send(
      this.seller,
      `/checkout_sessions/${encodeURIComponent(id)}${action}`,
      sessionSchema,
      body,
    );
    return answer.value && answer.value.id !== id
      ? { reason: "the answer is for another session", isSent: true }
      : answer;
  }

  /** The card goes only to the vault in the config. The merchant gets a token for one amount, session and time. */
  delegate({ sessionId, amount, expiresAtMs }: Allowance): Promise<Answer<{ id: string }>> {
    const { vault, currency, merchant_id } = this.seller;
    const { funding, number, exp_month, exp_year, ...card } = vault.card;
    return this.#send(vault, "/agentic_commerce/delegate_payment", tokenSchema, {
      payment_method: {
        type: "card",
        card_number_type: "fpan",
        number: number.replace(/[ -]/g, ""),
        exp_month: exp_month.padStart(2, "0"),
        exp_year: exp_year.padStart(4, "20"),
        ...card,
        display_card_funding_type: funding,
        metadata: {},
      },
      allowance: {
        reason: "one_time",
        max_amount: amount,
        currency: currency.toLowerCase(),
        checkout_session_id: sessionId,
        merchant_id,
        expires_at: new Date(expiresAtMs).toISOString(),
      },
      risk_signals: [],
      metadata: {},
    });
  }

  async #send<Value>(
    to: { url: string; key: string },
    path: string,
    schema: z.ZodType<Value>,
    body?: object,
  ): Promise<Answer<Value>> {
    const headers = {
      authorization: `Bearer ${to.key}`,
      "api-version": ACP_VERSION,
      ...(body && { "content-type": "application/json", "idempotency-key": randomUUID() }),
    };
    const request = {
      url: new URL(to.url + path),
      method: body ? "POST" : "GET",
      headers,
      body: body && JSON.stringify(body),
    };
    const exchange = await this.http.send(request, this.seller.timeout);
    if (exchange.kind !== "answered") return { reason: exchange.reason, isSent: exchange.kind === "lost" };
    if (!isSuccess(exchange)) return { reason: `the answer was HTTP ${exchange.status}`, isSent: true };
    const value = ifValid(schema, jsonIn(exchange.body, to.key));
    return value ? { value } : { reason: `the answer is not ACP ${ACP_VERSION}`, isSent: true };
  }
}

/** Undefined unless it is JSON within the limits. The order goes on to the agent, and a merchant may echo the key. */
function jsonIn(body: Buffer, key: string): unknown {
  try {
    outlineOf(body);
    return JSON.parse(redact(String(body), spellingsOf([key], MIN_REDACTED_LENGTH)));
  } catch {
    return undefined;
  }
}
