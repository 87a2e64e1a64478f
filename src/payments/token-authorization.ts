import type { Hex } from "viem";
import { MAX_LOG_BLOCKS } from "../core/limits.js";
import { Refusal } from "../core/refusal.js";
import type { Observation, PaymentTerms } from "./adapter.js";
import { connectNetwork, type EvmNetwork, loadViem, onChain } from "./evm.js";
import type { Settlement } from "./rows.js";
import type { Address, AssetSettings, PaymentPolicy } from "./settings.js";

/** An ERC-3009 authorization without its signature: enough to find it on chain, and not to use it. */
export type TokenAuthorization = {
  chainId: number;
  token: Address;
  payer: Address;
  payee: Address;
  nonce: Address;
  validBefore: number;
  /** The chain's height before it was signed. */
  fromBlock: number;
};

/** What ERC-3009 signs, for a transfer and for a receipt by the payee alike. */
const AUTHORIZATION_FIELDS = [
  { name: "from", type: "address" },
  { name: "to", type: "address" },
  { name: "value", type: "uint256" },
  { name: "validAfter", type: "uint256" },
  { name: "validBefore", type: "uint256" },
  { name: "nonce", type: "bytes32" },
] as const;

const TOKEN = [
  "function name() view returns (string)",
  "function version() view returns (string)",
  "function balanceOf(address) view returns (uint256)",
  "function authorizationState(address, bytes32) view returns (bool)",
  "event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce)",
  "event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce)",
  "event Transfer(address indexed from, address indexed to, uint256 value)",
] as const;

/** A reorganisation can put a transaction in a block below the height at which it was signed. */
const REORG_BLOCKS = 64;

/** By its id, so that a payment is still found after its network has been renamed. */
export function networkOfChain(policy: PaymentPolicy, chainId: number): Promise<EvmNetwork> {
  const [name] = Object.entries(policy.settings.networks).find(([, it]) => it.chain_id === chainId) ?? [];
  if (name === undefined) throw new Refusal("not_configured", `payments.networks no longer has chain ${chainId}.`);
  return connectNetwork(name, policy.network(name));
}

export async function tokenBalance({ client }: EvmNetwork, address: Address, owner: Address): Promise<bigint> {
  const abi = (await loadViem()).parseAbi(TOKEN);
  return client.readContract({ address, abi, functionName: "balanceOf", args: [owner] });
}

/** The EIP-712 domain under which a token takes authorizations. */
export async function domainOf({ client, chainId }: EvmNetwork, address: Address) {
  const abi = (await loadViem()).parseAbi(TOKEN);
  const read = (functionName: "name" | "version") => client.readContract({ address, abi, functionName });
  const [name, version] = await Promise.all([read("name"), read("version")]);
  return { name, version, chainId, verifyingContract: address };
}

/** Signs an ERC-3009 authorization that is valid at once, and gives the signature as the token takes it. */
export async function signAuthorization(
  network: EvmNetwork,
  token: Address,
  primaryType: "TransferWithAuthorization" | "ReceiveWithAuthorization",
  terms: { from: Address; to: Address; value: bigint; validBefore: bigint; nonce: Hex },
): Promise<[v: number, r: Hex, s: Hex]> {
  const signature = await network.wallet().signTypedData({
    domain: await domainOf(network, token),
    types: { TransferWithAuthorization: AUTHORIZATION_FIELDS, ReceiveWithAuthorization: AUTHORIZATION_FIELDS },
    primaryType,
    message: { ...terms, validAfter: 0n },
  });
  const { yParity, r, s } = (await loadViem()).parseSignature(signature);
  return [27 + yParity, r, s];
}

/** Checks that the wallet can pay, since a payment that bounces would keep its hold until it expired. */
export async function prepareTokenPayment(policy: PaymentPolicy, asset: AssetSettings, payee: Address, amount: string) {
  const network = await connectNetwork(asset.network, policy.network(asset.network));
  const { account } = network.wallet();
  const { chainId, client } = network;
  const [balance, height] = await onChain(network.name, () =>
    Promise.all([tokenBalance(network, asset.address, account.address), client.getBlockNumber()]),
  );
  if (balance < BigInt(amount)) {
    throw new Refusal("not_configured", `The wallet ${account.address} has too little of the token to pay this.`);
  }
  const terms: Pick<PaymentTerms, "price" | "payee" | "asset"> = {
    price: { amount, decimals: asset.decimals, currency: asset.currency },
    payee,
    asset: `eip155:${chainId}/erc20:${asset.address}`,
  };
  const parties = { chainId, token: asset.address, payer: account.address, payee, fromBlock: Number(height) };
  return { account, terms, parties };
}

/** What the chain shows of an authorization. Nobody's word is taken for it: a `reference` only says where to look first. */
export async function observeAuthorization(
  policy: PaymentPolicy,
  { details: sought, reference }: Settlement<TokenAuthorization>,
): Promise<Observation> {
  const network = await networkOfChain(policy, sought.chainId);
  const { client } = network;
  const abi = (await loadViem()).parseAbi(TOKEN);
  const state = {
    address: sought.token,
    abi,
    functionName: "authorizationState",
    args: [sought.payer, sought.nonce],
  } as const;
  return onChain(network.name, async (): Promise<Observation> => {
    const use = reference && (await useIn(network, reference as Hex, sought).catch(() => undefined));
    if (use) return use;
    if (await client.readContract(state)) return howItWasSpent(network, sought);
    // The chain's clock decides whether it can be used, and only in a block that will not be replaced.
    const final = await client.getBlock({ blockTag: network.finality });
    if (final.timestamp < sought.validBefore) {
      return { status: "pending", reason: "the chain shows no transfer, and the authorization can still be used" };
    }
    // Nodes drop old state, so it is read at the tip. The number guards against a node behind a balancer that lags.
    const blockNumber = BigInt(Math.max(Number(final.number), Number(await client.getBlockNumber())));
    if (await client.readContract({ ...state, blockNumber })) return howItWasSpent(network, sought);
    return { status: "failed", reason: "the authorization expired unused" };
  });
}

/** The token says the same of a used and a cancelled authorization, and only its logs tell them apart. */
async function howItWasSpent(network: EvmNetwork, sought: TokenAuthorization): Promise<Observation> {
  const { client } = network;
  const log = await findEnding(network, sought);
  const unseen = { status: "pending", reason: "the authorization is spent, and the node shows no log of it" } as const;
  if (!log) return unseen;
  const reference = log.transactionHash;
  if (log.eventName === "AuthorizationUsed") return (await useIn(network, reference, sought)) ?? unseen;
  const { number } = await client.getBlock({ blockTag: network.finality });
  return log.blockNumber <= number
    ? { status: "failed", reason: "the authorization was cancelled", reference }
    : { status: "pending", reason: "the authorization's cancellation is not yet final" };
}

async function findEnding({ client }: EvmNetwork, { token: address, payer, nonce, fromBlock }: TokenAuthorization) {
  const abi = (await loadViem()).parseAbi(TOKEN);
  const height = Number(await client.getBlockNumber());
  for (let from = Math.max(0, fromBlock - REORG_BLOCKS); from <= height; from += MAX_LOG_BLOCKS) {
    const range = { fromBlock: BigInt(from), toBlock: BigInt(Math.min(height, from + MAX_LOG_BLOCKS - 1)) };
    for (const eventName of ["AuthorizationUsed", "AuthorizationCanceled"] as const) {
      const args = { authorizer: payer, nonce };
      const [log] = await client.getContractEvents({ address, abi, eventName, args, ...range });
      if (log) return log;
    }
  }
  return undefined;
}

/** Undefined unless this transaction used the authorization. */
async function useIn({ client }: EvmNetwork, hash: Hex, sought: TokenAuthorization): Promise<Observation | undefined> {
  const { parseAbi, parseEventLogs, isAddressEqual } = await loadViem();
  const { logs, transactionHash: reference } = await client.getTransactionReceipt({ hash });
  const own = { abi: parseAbi(TOKEN), logs: logs.filter((log) => isAddressEqual(log.address, sought.token)) };
  const { payer, payee, nonce } = sought;
  const [used] = parseEventLogs({ ...own, eventName: "AuthorizationUsed", args: { authorizer: payer, nonce } });
  if (!used) return undefined;
  // One transaction can settle many payments, so the transfer that counts is the one beside this authorization's log.
  const transfers = parseEventLogs({ ...own, eventName: "Transfer", args: { from: payer, to: payee } });
  const transfer = transfers.find(({ logIndex }) => logIndex > used.logIndex) ?? transfers.at(-1);
  if (transfer) return { status: "settled", reference, amount: String(transfer.args.value) };
  return { status: "pending", reason: "the authorization was used with no transfer", reference, hasLapsed: true };
}
