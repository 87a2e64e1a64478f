import type { SeedSigner } from "../core/signer.js";
import type { GuaranteeLevel } from "../receipts/guarantee.js";
import type { Books } from "./books.js";

/** The ledger at one moment. */
export interface View {
  books: Books;
  nowMs: number;
}

/** All that a rule may use. Time and keys are passed in, so one rule serves production and simulation. */
export interface Context extends View {
  signer: SeedSigner;
  guarantee: GuaranteeLevel;
  /** Differs in a copy or a restored backup. */
  storeIdentity: string;
  /** Names this process as the owner of the holds that it takes. */
  leaseId: string;
  /** This machine's clock, just before the store's was read as `nowMs`. */
  localNowMs: number;
  /** This process's age at the same moment, which no setting of a clock changes. */
  uptimeMs: number;
}

/** Where an operation stands in the queue behind open holds. */
export interface Turn {
  waitedMs: number;
  isCancelled: boolean;
  /** Budgets that an earlier call is still waiting for. */
  contested: ReadonlySet<string>;
  /** How many of an agent's calls are waiting ahead of this one. */
  waitingAhead(agent: string): number;
}

/** A rule's answer when it should be asked again once these budgets may have room. */
export class Waiting {
  constructor(
    readonly agent: string,
    readonly budgets: string[],
  ) {}
}

/** One kind of change to the ledger. Its input and result are plain data, so they can cross threads. */
export interface Operation<Input = never, Result = unknown> {
  name: string;
  /** Set if it can answer `Waiting`. Such operations run last in a batch, in order of arrival. */
  canWait?: boolean;
  /** Names the rows that `decide` will read, so that a batch loads them together. It only saves time. */
  prefetch?(context: Context, input: Input): void;
  decide(context: Context, input: Input, turn: Turn): Result | Waiting;
}
