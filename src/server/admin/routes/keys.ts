import { z } from "zod";
import type { Capability } from "../../../grants/capability.js";
import { newBearerKey } from "../../../kernel/bearer-keys.js";
import { issueKeyUnlessRevoked } from "../../../ledger/rules/handle-keys.js";
import { NO_INPUT, route } from "../route.js";
import { agentName, documentOf, recorded, text, typedMoney } from "../schemas.js";

const key = z.string().describe("Shown only now.");
const capability = documentOf<Capability>("A signed capability.");
const money = z.union([typedMoney, z.strictObject({ units: z.int(), currency: text })]);
const ofAgent = z.strictObject({ agent: agentName });
const ofServer = z.strictObject({ server: text.describe("A tool server's name.") });

export const keyRoutes = [
  route({
    id: "issueKey",
    method: "POST",
    path: "/keys",
    summary: "Make a key for an agent, whose earlier keys go on working",
    input: ofAgent.extend({
      unless_revoked: z.boolean().optional().describe("Refuse a revoked agent, which a new key would let start again."),
    }),
    output: z.object({ key }),
    async handle({ agent, unless_revoked }, { project }) {
      if (!unless_revoked) return { key: await project.token(agent) };
      const { key, hash } = newBearerKey();
      await project.ledger.commit(issueKeyUnlessRevoked, { id: hash, role: "agent", holder: agent });
      return { key };
    },
  }),
  route({
    id: "revoke",
    method: "POST",
    path: "/revoke",
    summary: "End every key of an agent and its descendants",
    input: ofAgent,
    output: recorded,
    handle: async ({ agent }, { project }) => ({ receipt: await project.revoke(agent) }),
  }),
  route({
    id: "delegate",
    method: "POST",
    path: "/delegate",
    summary: "Make a narrower, expiring child of an agent, with a key of its own",
    input: z.strictObject({
      parent: agentName,
      name: text.describe("The child is called `parent/name`."),
      budget: money,
      per_call: money.optional(),
      allow: z.array(text).optional(),
      expires_in: z.union([text, z.number()]).optional().describe("Like `30m`, or a number of seconds."),
      max_calls: z.int().optional(),
      rate: text.optional().describe("Like `60/min`."),
    }),
    output: z.object({ name: z.string(), key, capability }),
    async handle({ parent, per_call: perCall, expires_in: expiresIn, max_calls: maxCalls, ...terms }, { project }) {
      const { caller: _caller, ...child } = await project.delegate(parent, { ...terms, perCall, expiresIn, maxCalls });
      return child;
    },
  }),
  route({
    id: "issuePartnerCapability",
    method: "POST",
    path: "/partner-capabilities",
    summary: "Give the capability of an agent that has a `public_key`",
    input: ofAgent,
    output: z.object({ capability }),
    handle: async ({ agent }, { project }) => ({ capability: await project.partnerCapability(agent) }),
  }),
  route({
    id: "issueToolToken",
    method: "POST",
    path: "/tool-tokens",
    summary: "Make a token for a tool server",
    input: ofServer,
    output: z.object({ key }),
    handle: async ({ server }, { project }) => ({ key: await project.toolToken(server) }),
  }),
  route({
    id: "revokeToolTokens",
    method: "POST",
    path: "/tool-tokens/revoke",
    summary: "End every token of a tool server",
    input: ofServer,
    output: recorded,
    handle: async ({ server }, { project }) => ({ receipt: await project.revokeToolTokens(server) }),
  }),
  route({
    id: "issueControlToken",
    method: "POST",
    path: "/control-tokens",
    summary: "Make another control token",
    // A session that could make a token would never really expire.
    accepts: ["token"],
    input: NO_INPUT,
    output: z.object({ key }),
    handle: async (_input, { project }) => ({ key: await project.controlToken() }),
  }),
  route({
    id: "revokeControlTokens",
    method: "POST",
    path: "/control-tokens/revoke",
    summary: "End every control token and console session, the caller's included",
    input: NO_INPUT,
    output: recorded,
    handle: async (_input, { project }) => ({ receipt: await project.revokeControlTokens() }),
  }),
];
