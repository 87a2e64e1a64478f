import { Refusal } from "../../core/refusal.js";
import { activeAgent, issueKey } from "./agents.js";

/** For a program that makes a key as a matter of course. Only an operator who means to may undo a revocation. */
export const issueKeyUnlessRevoked: typeof issueKey = {
  name: "issueKeyUnlessRevoked",
  decide(context, key, turn) {
    if (activeAgent(context, key.holder).isRevoked) throw new Refusal("revoked", `${key.holder} has been revoked.`);
    return issueKey.decide(context, key, turn);
  },
};
