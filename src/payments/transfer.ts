import { sha256Hex } from "../core/hash.js";
import { RPC_ANSWER_MS } from "../core/limits.js";
import { Refusal } from "../core/refusal.js";
import type { Observation, PaymentAdapter } from "./adapter.js";
import { type EvmNetwork, loadViem, onChain } from "./evm.js";
import type { Clearance } from "./gate.js";
import { endingOf, withHeaders } from "./paid-url.js";
import type { Offer } from "./purchases.js";
import { fractionOf } from "./rates.js";
import type { Settlement } from "./rows.js";
import type { SellerHttp, SellerReply, SellerRequest } from "./seller-http.js";
import type { Address, PaymentPolicy, TransferSeller } from "./settings.js";
import type { Settlements } from "./settlements.js";
import {
  networkOfChain,
  observeAuthorization,
  prepareTokenPayment,
  signAuthorization,
  type TokenAuthorization,
} from "./token-authorization.js";

const TOKEN = [
  "function transferWithAuthorization(address, address, uint256, uint256, uint256, bytes32, uint8, bytes32, bytes32)",
] as const;

/**
 * Pays a seller the operator's price after it has served. The transfer is an ERC-3009 authorization
 * whose nonce comes from the hold, so the token itself refuses a second payment.
 */
export class TransferRail implements PaymentAdapter<TokenAuthorization> {
  readonly rail = "transfer";

  constructor(
    private readonly policy: () => PaymentPolicy,
    private readonly http: SellerHttp,
    private readonly settlements: Settlements,
  ) {}

  observe(settlement: Settlement<TokenAuthorization>): Promise<Observation> {
    return observeAuthorization(this.policy(), settlement);
  }

  async capture({ settlement }: Clearance<TokenAuthorization>): Promise<Observation> {
    const network = await networkOfChain(this.policy(), settlement.details.chainId);
    const reference = await onChain(network.name, () =>
      transfer(network, settlement.details, BigInt(settlement.price.amount)),
    );
    return this.observe({ ...settlement, reference });
  }

  async offer(name: string, seller: TransferSeller, request: SellerRequest): Promise<Offer<SellerReply>> {
    const asset = this.policy().settings.assets[seller.assets[0] ?? ""];
    if (!asset) throw new Refusal("not_configured", `The asset of ${name} is not under payments.assets.`);
    const [numerator, denominator] = fractionOf(seller.price);
    const amount = String((numerator * 10n ** BigInt(asset.decimals)) / denominator);
    const { terms, parties } = await prepareTokenPayment(this.policy(), asset, seller.pay_to, amount);
    return {
      terms: { rail: this.rail, flow: "settle_afterwards", seller: name, ...terms },
      pay: async (holdId) => {
        const nonce: Address = `0x${sha256Hex(holdId)}`;
        const validBefore = Math.ceil((Date.now() + seller.timeout + seller.max_validity) / 1000);
        const settlement = await this.settlements.open(holdId, { ...parties, nonce, validBefore });
        const headers = { ...seller.headers, "chio-payment-nonce": nonce };
        const exchange = await this.http.send(withHeaders(request, headers), seller.timeout);
        const ending = endingOf(exchange);
        const observation: Observation =
          ending.kind === "delivered"
            ? { status: "pending", reason: "the payment has yet to be sent" }
            : { status: "failed", reason: "nothing was delivered, so nothing is owed" };
        return { settlement, observation, ending, goods: exchange.kind === "answered" ? exchange : undefined };
      },
    };
  }
}

async function transfer(network: EvmNetwork, terms: TokenAuthorization, value: bigint): Promise<string> {
  const { token: address, payer: from, payee: to, nonce } = terms;
  const [abi, validBefore] = [(await loadViem()).parseAbi(TOKEN), BigInt(terms.validBefore)];
  const signature = await signAuthorization(network, address, "TransferWithAuthorization", {
    from,
    to,
    value,
    validBefore,
    nonce,
  });
  const args = [from, to, value, 0n, validBefore, nonce, ...signature] as const;
  const hash = await network.send((wallet, nonce) =>
    wallet.writeContract({ address, abi, functionName: "transferWithAuthorization", args, nonce }),
  );
  await network.client.waitForTransactionReceipt({ hash, timeout: RPC_ANSWER_MS });
  return hash;
}
