/** `chio-spend/partner`: calls someone else's gateway with a capability. It needs no project or native addon. */

export { UsageError } from "../../core/errors.js";
export { Refusal } from "../../core/refusal.js";
export type { Capability, Constraint } from "../capability.js";
export { type Holder, narrowCapability, partnerFetch, type SubAgentTerms } from "./client.js";
export { generateKeyPair, type KeyPair } from "./key-pair.js";
