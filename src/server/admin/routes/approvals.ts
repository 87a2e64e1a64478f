import { z } from "zod";
import type { JsonObject } from "../../../core/json.js";
import { countPendingApprovals, pendingApprovals } from "../../../ledger/approval-status.js";
import { route } from "../route.js";
import { documentOf, firstPage, PAGING, pageSchema, recorded, text, time } from "../schemas.js";
import { CALL } from "./holds.js";

const approval = z
  .object({
    ...CALL,
    state: z.enum(["pending", "approved", "denied"]),
    purpose: z.string().describe("In the agent's own words, if it gave any."),
    parameters: documentOf<JsonObject>("As the call's receipt would show them."),
    intent_hash: z.string(),
    parked_at: time,
    expires_at: time,
  })
  .meta({ id: "Approval" });

export const approvalRoutes = [
  route({
    id: "listApprovals",
    method: "GET",
    path: "/approvals",
    summary: "The calls that await a decision, oldest first",
    input: z.strictObject(PAGING),
    output: pageSchema(approval),
    async handle({ limit, cursor }, { project: { ledger } }) {
      const pending = await pendingApprovals(ledger, { after: cursor, limit: limit + 1 });
      return { ...firstPage(pending, limit, ({ id }) => id), total: await countPendingApprovals(ledger) };
    },
  }),
  route({
    id: "approve",
    method: "POST",
    path: "/approvals/{id}/approve",
    summary: "Let one parked request through, once, within the hour",
    input: z.strictObject({ id: text }),
    output: recorded,
    handle: async ({ id }, { project }) => ({ receipt: await project.approve(id) }),
  }),
  route({
    id: "deny",
    method: "POST",
    path: "/approvals/{id}/deny",
    summary: "Refuse a parked request",
    input: z.strictObject({ id: text }),
    output: recorded,
    handle: async ({ id }, { project }) => ({ receipt: await project.deny(id) }),
  }),
];
