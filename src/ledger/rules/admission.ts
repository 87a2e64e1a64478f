import type { RefusalData } from "../../core/refusal.js";
import type { Resource } from "../../core/resource.js";
import { formatResource } from "../../core/resource.js";
import { timeStatus } from "../../grants/capability.js";
import { findGrant, patternOf } from "../../grants/scope.js";
import type { View } from "../operation.js";
import type { Lineage } from "./accounts.js";
import { headOf, secondsOf } from "./log.js";

/** Who is calling. A bearer key was issued in an epoch, and the library's handle on an agent needs no key. */
export interface Caller {
  agent: string;
  keyEpoch?: number;
  /** Set only by the kernel, for a program that it has confined itself. */
  confinement?: string;
}

/** A refusal, with the few words that its receipt gives as the reason if the message is too long for that. */
export interface Denial extends RefusalData {
  reason?: string;
  /** The guard to name on the receipt, if not the code. */
  guard?: string;
}

/** Whether the agent may act at all. Whatever stops an ancestor stops its descendants. */
export function checkStanding(view: View, lineage: Lineage, { keyEpoch }: Caller): Denial | undefined {
  const [{ id: name, keyEpoch: currentEpoch }] = lineage;
  if (keyEpoch !== undefined && keyEpoch !== currentEpoch) {
    return { code: "revoked", message: `This key of ${name} has been revoked.` };
  }
  for (const { id, isRetired, isRevoked, isFrozen, capability } of lineage) {
    if (isRetired) return { code: "revoked", message: `The agent ${id} is no longer in the config.` };
    if (isRevoked) return { code: "revoked", message: `The agent ${id} has been revoked.` };
    if (isFrozen) return { code: "frozen", message: `The agent ${id} is frozen.` };
    if (timeStatus(capability, secondsOf(view.nowMs)) === "expired") {
      return { code: "expired", message: `The capability of ${id} has expired.` };
    }
  }
  return headOf(view).isFrozen ? { code: "frozen", message: "All agents are frozen." } : undefined;
}

/** A declared agent's scope was checked against its ancestors' when it was applied. A delegated one's can outlast theirs. */
export function checkScope(lineage: Lineage, resources: Resource[]): Denial | undefined {
  const [{ id, sponsor }] = lineage;
  const binding = lineage.filter((member) => member.sponsor !== undefined || member.id === (sponsor ?? id));
  for (const resource of resources) {
    const outsider = binding.find(({ capability }) => findGrant(capability.scope.grants, resource) < 0);
    if (!outsider) continue;
    const allowed = outsider.capability.scope.grants.map((grant) => formatResource(patternOf(grant)));
    const reason = `${outsider.id} may not use ${formatResource(resource)}`;
    return { code: "scope", reason, message: `${reason}. It may use: ${allowed.join(", ") || "nothing"}.` };
  }
  return undefined;
}

export function checkPrepayment(lineage: Lineage, { isPrepaid }: { isPrepaid?: boolean }): Denial | undefined {
  const insistent = isPrepaid ? undefined : lineage.find(({ mustPrepay }) => mustPrepay);
  const message = `${insistent?.id} must prepay, and no payment adapter pays for this call.`;
  return insistent && { code: "prepayment_required", message };
}
