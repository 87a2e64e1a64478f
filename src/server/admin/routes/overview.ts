import { z } from "zod";
import { formatAmount } from "../../../core/money.js";
import { countPendingApprovals } from "../../../ledger/approval-status.js";
import { callHoldTotals } from "../../../ledger/hold-status.js";
import { headOf } from "../../../ledger/rules/log.js";
import { VERSION } from "../../../project/version.js";
import type { KeyPeriod } from "../../../receipts/rotation.js";
import { NO_INPUT, route } from "../route.js";
import { decimal, documentOf } from "../schemas.js";

const holdTotal = z.object({ count: z.int(), amount: decimal });

const overview = z.object({
  version: z.string(),
  public_key: z.string().describe("The kernel's current key, in hex."),
  is_simulated: z.boolean().describe("True only for `chio demo`."),
  is_frozen: z.boolean().describe("Whether every agent is frozen at once."),
  receipts: z.int(),
  open_holds: holdTotal,
  unknown_holds: holdTotal,
  pending_approvals: z.int(),
});

export type Overview = z.output<typeof overview>;

export const overviewRoutes = [
  route({
    id: "overview",
    method: "GET",
    path: "/overview",
    summary: "The gateway, and what awaits the operator",
    input: NO_INPUT,
    output: overview,
    async handle(_input, { project, door }) {
      const { open, unknown } = await callHoldTotals(project.ledger);
      const head = await project.ledger.read(headOf);
      return {
        version: VERSION,
        public_key: head.kernelKey,
        is_simulated: door.isSimulated === true,
        is_frozen: head.isFrozen,
        receipts: head.receiptCount,
        open_holds: { count: open.count, amount: formatAmount(open.units) },
        unknown_holds: { count: unknown.count, amount: formatAmount(unknown.units) },
        pending_approvals: await countPendingApprovals(project.ledger),
      };
    },
  }),
  route({
    id: "listKernelKeys",
    method: "GET",
    path: "/kernel-keys",
    summary: "Every key that has signed, oldest first, as `chio-spend/verify` takes them",
    input: NO_INPUT,
    output: z.object({ keys: z.array(documentOf<KeyPeriod>("A public key and the period in which it signed.")) }),
    handle: async (_input, { project }) => ({ keys: await project.keys.admitted() }),
  }),
];
