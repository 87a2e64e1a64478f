/** One deposit in an escrow, which is all that it takes to find it on its chain. Nothing here can be spent. */
export type Deposit = {
  /** In CAIP-2 form, like `eip155:8453`. */
  network: string;
  contract: string;
  /** A SHA-256 in hex. */
  agreement: string;
  token: string;
  payer: string;
  payee: string;
  amount: string;
  /** Unix seconds, by the chain's clock. */
  deadline: number;
};

/** In the order of the contract's own enum. */
export const DEPOSIT_STATES = ["unfunded", "funded", "released", "refunded"] as const;
export type DepositState = (typeof DEPOSIT_STATES)[number];

export const ESCROW_RAIL = "escrow";

export function networkIdOf(chainId: number): string {
  return `eip155:${chainId}`;
}
