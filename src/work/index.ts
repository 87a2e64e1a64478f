/** `chio-spend/work`: for providers, remote evaluators and auditors. It needs no project or native addon. */

export { UsageError } from "../core/errors.js";
export { Refusal } from "../core/refusal.js";
export { generateKeyPair, type KeyPair } from "../grants/partners/key-pair.js";
export type { DepositState } from "../payments/escrow/deposit.js";
export type * from "./documents.js";
export { escrowStateOf, signOffer, signSubmission, signVerdict, verifyWork } from "./parties.js";
