import { z } from "zod";
import { countHolds, listHolds } from "../../../ledger/hold-status.js";
import { holds } from "../../../ledger/rows.js";
import { route } from "../route.js";
import { decimal, firstPage, note, PAGING, pageSchema, recorded, text, time, typedMoney } from "../schemas.js";

const state = z.enum(["open", "unknown"]);

/** What a hold and an approval both say of their call. */
export const CALL = {
  id: z.string(),
  agent: z.string(),
  resource: z.string(),
  currency: z.string(),
  amount: decimal.describe("The most that the call may cost."),
  request_id: z.string(),
};

const listedHold = z
  .object({
    ...CALL,
    state,
    taken_at: time,
    can_settle: z.boolean().describe("False while a gateway is driving the call, and for an allocation."),
  })
  .meta({ id: "Hold" });

export type ListedHold = z.output<typeof listedHold>;

export const holdRoutes = [
  route({
    id: "listHolds",
    method: "GET",
    path: "/holds",
    summary: "Open and unknown holds, oldest first",
    input: z.strictObject({ state: state.optional(), ...PAGING }),
    output: pageSchema(listedHold),
    async handle({ state, limit, cursor }, { project: { ledger } }) {
      const page = firstPage(
        await listHolds(ledger, { state, after: cursor, limit: limit + 1 }),
        limit,
        ({ id }) => id,
      );
      const items = await ledger.read(({ books }) => {
        for (const { id } of page.items) books.want(holds, id);
        return page.items.map((item) => {
          const hold = books.get(holds, item.id);
          return { ...item, can_settle: hold !== undefined && hold.owner === undefined };
        });
      });
      return { ...page, items, total: await countHolds(ledger, state) };
    },
  }),
  route({
    id: "settleHold",
    method: "POST",
    path: "/holds/{id}/settle",
    summary: "Say what a call with an unknown outcome cost, and free the rest of its hold",
    input: z.strictObject({ id: text, amount: typedMoney, note }),
    output: recorded,
    handle: async ({ id, amount, note }, { project }) => ({ receipt: await project.settleHold(id, amount, note) }),
  }),
];
