import { memberAt } from "../core/json.js";
import { parseMoney } from "../core/money.js";
import { redact, redactBytes, spellingsOf } from "../core/redaction.js";
import { Refusal } from "../core/refusal.js";
import type { PolicySource } from "../kernel/admission.js";
import type { Hangup } from "../kernel/call.js";
import type { Kernel } from "../kernel/kernel.js";
import { callRequestOf, type RawToolRequest, readObject, readToolRequest } from "../kernel/tool-request.js";
import type { Ledger } from "../ledger/ledger.js";
import type { Caller } from "../ledger/rules/admission.js";
import type { SealedReceipt } from "../receipts/sealing.js";
import { checkoutArguments, type Order } from "./acp/messages.js";
import { AcpRail } from "./acp/rail.js";
import { readArguments } from "./arguments.js";
import { EscrowRail } from "./escrow/rail.js";
import { readFetch, sellerOfUrl } from "./paid-url.js";
import { type Bought, type Purchase, Purchases } from "./purchases.js";
import { Rates } from "./rates.js";
import { MIN_REDACTED_LENGTH, SellerHttp, type SellerReply } from "./seller-http.js";
import type { PaymentPolicy, SellerSettings } from "./settings.js";
import { Settlements } from "./settlements.js";
import { type PaymentStatus, statusOf } from "./status.js";
import { TransferRail } from "./transfer.js";
import { Watchdog } from "./watchdog.js";
import { X402Rail } from "./x402/rail.js";

/** A purchase as it came from outside, by HTTP, MCP or the library. */
export interface RawPurchase extends Omit<RawToolRequest, "server" | "tool"> {
  caller: Caller;
  hangup: Hangup;
}

export interface Purchased<Goods> {
  goods: Goods;
  receipt: SealedReceipt;
  payment?: PaymentStatus;
}

export interface FetchedReply {
  status: number;
  headers: Record<string, string>;
  body: Buffer;
}

/** Names the seller on the receipt of a purchase from one that is not in the config. No listed name has brackets. */
const UNLISTED = "(unlisted)";
/** A session cookie would be the operator's, and the others describe a connection that the agent does not have. */
const WITHHELD_HEADER = /^(set-cookie|connection|keep-alive|transfer-encoding|content-length)$/;

/** The rails of one process, and the watchdog over them. */
export class Rails {
  readonly rates: Rates;
  readonly settlements: Settlements;
  readonly watchdog: Watchdog;
  readonly acp: AcpRail;
  readonly escrow: EscrowRail;
  readonly #x402: X402Rail;
  readonly #transfer: TransferRail;
  readonly #purchases: Purchases;
  readonly #http = new SellerHttp();

  constructor(
    private readonly ledger: Ledger,
    private readonly kernel: Kernel,
    private readonly policy: PolicySource & { readonly payments: PaymentPolicy },
  ) {
    const payments = () => policy.payments;
    this.rates = new Rates(payments);
    this.settlements = new Settlements(ledger, this.rates);
    this.#purchases = new Purchases(ledger, kernel, policy, this.settlements);
    this.#x402 = new X402Rail(payments, this.#http, this.settlements);
    this.#transfer = new TransferRail(payments, this.#http, this.settlements);
    this.acp = new AcpRail(payments, this.#http, this.settlements, ledger);
    this.escrow = new EscrowRail(payments);
    this.settlements.use(this.escrow);
    this.settlements.use(this.#x402);
    this.settlements.use(this.#transfer);
    this.settlements.use(this.acp);
    this.watchdog = new Watchdog(ledger, this.settlements);
    this.watchdog.start();
  }

  /** Fetches a URL of a listed seller, and pays what it asks. */
  async fetch(raw: RawPurchase): Promise<Purchased<FetchedReply>> {
    const { value: args } = readObject(raw.arguments, "A purchase");
    const request = readFetch(args);
    await this.#refresh(raw.caller);
    const { payments } = this.policy;
    const name = sellerOfUrl(payments.settings, request.url) ?? UNLISTED;
    const purchase = purchaseOf({ ...raw, arguments: args }, name, "fetch", payments.settings.sellers[name]);
    if (name === UNLISTED) return this.#refuseUnlisted(purchase, "That URL is under no seller in payments.sellers.");
    let secrets: string[] = [];
    const bought = await this.#purchases.buy(purchase, async () => {
      const seller = payments.seller(name);
      if (seller.rail === "acp") throw new Error("a merchant has no URL to fetch");
      secrets = secretsIn(seller.headers);
      return seller.rail === "x402"
        ? this.#x402.offer(name, seller, request)
        : this.#transfer.offer(name, seller, request);
    });
    return { ...(await this.#withStatus(bought)), goods: forAgent(bought.goods, secrets) };
  }

  /** Buys a cart from a listed ACP merchant. */
  async checkout(raw: RawPurchase): Promise<Purchased<Order>> {
    const { value: args } = readObject(raw.arguments, "A purchase");
    const cart = readArguments(checkoutArguments, args);
    await this.#refresh(raw.caller);
    const { sellers } = this.policy.payments.settings;
    const name = sellers[cart.seller]?.rail === "acp" ? cart.seller : UNLISTED;
    const purchase = purchaseOf({ ...raw, arguments: args }, name, "checkout", sellers[name]);
    if (name === UNLISTED) return this.#refuseUnlisted(purchase, "That is not an ACP merchant in payments.sellers.");
    const bought = await this.#purchases.buy(purchase, () => this.acp.offer(cart));
    return { ...(await this.#withStatus(bought)), goods: bought.goods };
  }

  async close(): Promise<void> {
    await Promise.all([this.watchdog.stop(), this.#http.close()]);
  }

  /** Brings the list of sellers up to date. An agent in bad standing is refused later, with a receipt. */
  async #refresh(caller: Caller): Promise<void> {
    await this.kernel.admitFree(caller).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
    });
  }

  /** The kernel finds it out of scope, which is true and would not tell the agent why. */
  #refuseUnlisted(purchase: Purchase, message: string): Promise<never> {
    return this.#purchases.refuse(purchase, { code: "scope", message }).catch((error) => {
      throw error instanceof Refusal && error.code === "scope" ? Refusal.from({ ...error.data, message }) : error;
    });
  }

  /** What was paid for is handed over even if the store has failed since. */
  async #withStatus({ receipt, settlement }: Bought<unknown>) {
    const payment = settlement && (await this.ledger.read((view) => statusOf(view, settlement)).catch(() => undefined));
    return { receipt, payment };
  }
}

function purchaseOf(
  { caller, hangup, ...raw }: RawPurchase,
  seller: string,
  tool: string,
  settings: SellerSettings | undefined,
): Purchase {
  const read = readToolRequest({ ...raw, server: seller, tool });
  const maxPrice = memberAt(read.input.arguments, "max_price");
  const ceilings = [read.intent?.maxUnits, typeof maxPrice === "string" ? readCeiling(maxPrice) : undefined];
  return {
    caller,
    hangup,
    request: { ...callRequestOf(read, settings), isPrepaid: settings?.rail !== "transfer" },
    input: { ...read.input, seller },
    maxUnits: Math.min(...ceilings.filter((units) => units !== undefined)),
  };
}

function readCeiling(typed: string): number {
  try {
    return parseMoney(typed);
  } catch {
    throw new Refusal("malformed", "max_price must be an amount in US dollars, like USD 2.50.");
  }
}

/** Each header's value, and the credential in it after a scheme such as `Bearer`. */
function secretsIn(headers: Record<string, string> = {}): string[] {
  const values = Object.values(headers).flatMap((value) => [value, value.split(" ").at(-1) ?? ""]);
  return spellingsOf(values, MIN_REDACTED_LENGTH);
}

/** A seller may echo the operator's headers. */
function forAgent({ status, headers, body }: SellerReply, secrets: string[]): FetchedReply {
  const kept = Object.entries(headers).filter(([name]) => !WITHHELD_HEADER.test(name));
  return {
    status,
    headers: Object.fromEntries(kept.map(([name, value]) => [name, redact([value].flat().join(", "), secrets)])),
    body: redactBytes(body, secrets),
  };
}
