import { z } from "zod";
import { holds } from "../../../ledger/rows.js";
import { route } from "../route.js";
import { decimal, note, PAGING, pageById, pageSchema, recorded, text, time, typedMoney } from "../schemas.js";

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
    async handle({ state, ...paging }, { project }) {
      const matching = (await project.holds()).filter((hold) => state === undefined || hold.state === state);
      const page = pageById(matching, paging);
      const items = await project.ledger.read(({ books }) => {
        for (const { id } of page.items) books.want(holds, id);
        return page.items.map((item) => {
          const hold = books.get(holds, item.id);
          return { ...item, can_settle: hold !== undefined && hold.owner === undefined };
        });
      });
      return { ...page, items };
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
