import { z } from "zod";
import { loadedAllocations, slices } from "../../../ledger/pools/rows.js";
import { newestAllocations } from "../../../ledger/pools/status.js";
import { countRows } from "../../../ledger/row-pages.js";
import { route } from "../route.js";
import { decimal, firstPage, PAGING, pageSchema, time } from "../schemas.js";

const allocation = z.object({
  id: z.string(),
  role: z.enum(["pool", "holder"]).describe("Whether this ledger made the allocation, or spends it."),
  state: z.enum(["granted", "settled", "active", "ended", "closed", "unusable"]),
  agent: z.string(),
  ledger_id: z.string(),
  currency: z.string(),
  amount: decimal,
  spent: decimal,
  held: decimal,
  expires_at: time.optional(),
});

export const poolRoutes = [
  route({
    id: "listAllocations",
    method: "GET",
    path: "/allocations",
    summary: "The allocations that this ledger has made or loaded, newest first",
    input: z.strictObject(PAGING),
    output: pageSchema(allocation),
    async handle({ limit, cursor }, { project: { ledger } }) {
      const newest = await newestAllocations(ledger, limit + 1, cursor);
      const total = (await countRows(ledger, slices.name)) + (await countRows(ledger, loadedAllocations.name));
      return { ...firstPage(newest, limit, ({ id }) => id), total };
    },
  }),
];
