import { LEAST_OUTPUT_CAP } from "../allowances.js";
import type { Fee, TokenKind } from "../pricing/rates.js";

/** A tool that the provider runs. Each use costs a fee, and another pass over the context with its result added. */
export interface ServerTool {
  /** The client's limit. Where it sent none, one is written in. */
  uses: number | undefined;
  /** A use costs one of these. `any` is for tools that the request does not show, and means any fee that is priced. */
  fees: Fee[] | "any";
  resultTokens: number;
  /** For a tool that shows the context to another model. */
  advisor?: OtherModel;
}

export interface OtherModel {
  model: string;
  cap: number | undefined;
  tiers: string[];
}

export interface Thinking {
  budget: number;
  least: number;
  /** Whether thinking can be billed beyond the cap, rather than within it. */
  beyondCap: boolean;
}

/** Everything that a request can cause, in no protocol's terms. A protocol fills it in; bounding prices it. */
export class Demand {
  /** The most tokens that the request's own text, images and preambles can come to. */
  inputTokens: number;
  /** The recorded size of the provider's history that it refers to. */
  historyTokens = 0;
  /** Whether it also refers to history whose size was not recorded. */
  unknownHistory = false;
  /** Names something in the input whose size is unknown, and which may therefore fill the context window. */
  fillsWindow: string | undefined;
  /** How many inputs have a window each. */
  windows = 1;
  /** A window that the request unlocks, if the model's is smaller. */
  leastWindow = 0;
  /** False if the provider's counter would miss part of the input, or the input can change after it is counted. */
  countable = true;

  generates = true;
  cap: number | undefined;
  /** The least that the cap can be lowered to without the provider rejecting the request. */
  leastCap = LEAST_OUTPUT_CAP;
  /** Whether the cap is shared by all passes, rather than granted to each. */
  capIsShared = false;
  thinking: Thinking | undefined;
  /** Output that is billed beyond the cap, for each choice. */
  extraOutputTokens = 0;
  choices = 1;

  /** Kinds of token that the request asks for, which must have a price. */
  readonly needs: TokenKind[] = [];
  /** Kinds that it may involve, which are held if the model has a price for them. */
  readonly mayUse: TokenKind[] = [];
  /** Tiers that it asks for, which must have a price. */
  readonly tiers: string[] = [];
  /** Tiers that it leaves to the provider account's settings. */
  readonly openTiers: string[] = [];

  readonly tools: ServerTool[] = [];
  /** A limit on the tools' uses that is built into the client, so that its user neither chose it nor can lower it. */
  builtInToolUses: number | undefined;
  /** Whether the provider may summarise the context before each pass. */
  compacts = false;
  /** Models that may each run the whole request again. */
  readonly fallbacks: OtherModel[] = [];
  /** Names a feature whose cost has no bound, and the fix. */
  unbounded: string | undefined;

  constructor(inputTokens: number) {
    this.inputTokens = inputTokens;
  }

  /** Counts an image at its maximum, in place of the text that encodes it. */
  addImage(maxTokens: number, encoded: unknown): void {
    this.inputTokens += maxTokens - (typeof encoded === "string" ? encoded.length : 0);
  }

  addUnsized(feature: string, countable = true): void {
    this.fillsWindow ??= feature;
    this.countable &&= countable;
  }

  addHistory(feature: string, recordedTokens: number | undefined): void {
    this.historyTokens += recordedTokens ?? 0;
    if (recordedTokens !== undefined) return;
    this.unknownHistory = true;
    this.addUnsized(feature);
  }

  need(kind: TokenKind): void {
    if (!this.needs.includes(kind)) this.needs.push(kind);
  }

  allow(kind: TokenKind): void {
    if (!this.mayUse.includes(kind)) this.mayUse.push(kind);
  }

  /**
   * The size to record for this exchange. A provider can leave earlier reasoning out of one call and put
   * it back in the next, so the input that it reports may be less than the history that it keeps.
   */
  sizeAfter(reportedInput: number, reportedOutput: number): number | undefined {
    if (this.unknownHistory) return undefined;
    const added = this.fillsWindow ? reportedInput : Math.min(reportedInput, this.inputTokens);
    return Math.max(reportedInput, this.historyTokens + added) + reportedOutput;
  }

  addUnbounded(feature: string, fix = "Remove it"): void {
    this.unbounded ??= `No bound exists for the cost of ${feature}. ${fix}.`;
  }
}

/** What the gateway has learned about a request, or will write into it, to make its hold smaller. */
export interface Terms {
  countedTokens?: number;
  /** An output cap to write in. */
  cap?: number;
  /** The limit for server tools that have none, and with `limitsAllTools` for the others too. */
  toolUses: number;
  limitsAllTools?: boolean;
  /** Asks for the standard service tier, so that the account's default need not be held. */
  standardTier?: boolean;
}

export function usesOf(clientLimit: number | undefined, terms: Terms): number {
  if (clientLimit === undefined) return terms.toolUses;
  return terms.limitsAllTools ? Math.min(clientLimit, terms.toolUses) : clientLimit;
}

/** A thinking budget shrinks in step with a lowered cap, and stays one that the provider accepts. */
export function thinkingBudgetOf({ thinking, cap }: Demand, terms: Terms): number {
  if (!thinking || terms.cap === undefined) return thinking?.budget ?? 0;
  const share = cap === undefined ? terms.cap : Math.floor((thinking.budget * terms.cap) / cap);
  const most = thinking.beyondCap ? thinking.budget : Math.min(thinking.budget, terms.cap - 1);
  return Math.min(most, Math.max(share, thinking.least));
}
