import { createHmac, timingSafeEqual } from "node:crypto";
import { parseStrictJson } from "../../core/json-document.js";
import { WEBHOOK_TOLERANCE_SECONDS } from "../../core/limits.js";
import { Refusal } from "../../core/refusal.js";
import { ifValid } from "../arguments.js";
import { ACP_VERSION, eventSchema, type OrderUpdate } from "./messages.js";

/** The order in a merchant's event, if its `Merchant-Signature` is fresh and covers these very bytes. */
export function readOrderEvent(secret: string | undefined, signature: unknown, body: Buffer): OrderUpdate {
  const [, time, mac] = /^t=(\d{1,12}),v1=([\da-f]{64})$/i.exec(String(signature)) ?? [];
  const isGenuine =
    secret &&
    mac &&
    Math.abs(Date.now() / 1000 - Number(time)) <= WEBHOOK_TOLERANCE_SECONDS &&
    timingSafeEqual(createHmac("sha256", secret).update(`${time}.`).update(body).digest(), Buffer.from(mac, "hex"));
  if (!isGenuine) throw new Refusal("unknown_key", "Merchant-Signature is missing, out of date or not the merchant's.");
  const event = ifValid(eventSchema, parseStrictJson(String(body)));
  if (!event) throw new Refusal("malformed", `The body is not an order event of ACP ${ACP_VERSION}.`);
  return event.data;
}
