import { uptimeMs } from "../../core/clock.js";
import { LOG_GROWTH_MS } from "../../core/limits.js";
import type { Destination } from "../../evidence/anchors/schedule.js";
import type { Ledger } from "../../ledger/ledger.js";
import { headOf } from "../../ledger/rules/log.js";
import type { Chore } from "../background.js";
import type { ConfigFile } from "../config/file.js";
import { readPolicy } from "../stored-policy.js";

/** Keeps the log's tree near the end of the log, and anchors checkpoints when they are due. */
export function evidenceChores(ledger: Ledger, file: ConfigFile): Record<string, Chore> {
  let grownAtMs = uptimeMs();
  let plan: { revision: number; everyMs: number; destinations: Destination[] } | undefined;
  return {
    async tree(signal) {
      if (uptimeMs() - grownAtMs < LOG_GROWTH_MS) return;
      grownAtMs = uptimeMs();
      const { growTree } = await import("../../evidence/log/tree.js");
      await growTree(ledger, (await ledger.read(headOf)).receiptCount, signal);
    },

    async anchors(signal) {
      if (plan?.revision !== (await ledger.read(headOf)).policyRevision) {
        const { revision, policy } = await readPolicy(ledger);
        const destinations = policy.anchors ? await (await import("./anchors.js")).destinationsOf(policy, file) : [];
        plan = { revision, destinations, everyMs: policy.anchors?.every ?? 0 };
      }
      const { destinations, everyMs } = plan;
      if (destinations.length === 0) return;
      const { anchorIfDue } = await import("../../evidence/anchors/schedule.js");
      const rounds = await Promise.allSettled(destinations.map((it) => anchorIfDue(ledger, it, everyMs, signal)));
      for (const round of rounds) if (round.status === "rejected") throw round.reason;
    },
  };
}
