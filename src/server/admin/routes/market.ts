import { z } from "zod";
import { MAX_CHAIN_BYTES } from "../../../core/limits.js";
import type { Capability } from "../../../grants/capability.js";
import { NO_INPUT, route } from "../route.js";
import { agentName, decimal, documentOf, recorded, signedReceipt, text, time } from "../schemas.js";

const factors = z.array(
  z.object({ name: z.string(), weight: z.number(), value: z.number().optional(), reason: z.string() }),
);

const pinned = { resource: z.string(), url: z.string(), issuer: z.string(), currency: z.string(), price: decimal };

const listing = z.object({
  id: z.string(),
  seller: z.string().optional(),
  description: z.string().optional(),
  ...pinned,
  receipt_volume: z.int(),
  revocation_rate: z.number().optional(),
  expires_at: time,
  score: z.number(),
  reasons: factors,
  active_as: z.array(z.string()),
  signed: signedReceipt,
});

const counterparty = z.object({
  name: z.string(),
  role: z.enum(["buyer", "seller"]),
  score: z.number().optional(),
  confidence: z.number(),
  factors,
  paid_calls: z.int(),
  active_days: z.int(),
  scored_at: z.int(),
  tier: z.string().optional(),
  ceiling: decimal.optional(),
});

export const marketRoutes = [
  route({
    id: "discoverListings",
    method: "GET",
    path: "/market/listings",
    summary: "Fetch and rank the listings of every source, which is advisory",
    input: z.strictObject({ search: text.optional().describe("Words that a listing must all have.") }),
    output: z.object({
      listings: z.array(listing),
      problems: z.array(z.object({ source: z.string(), problem: z.string() })),
    }),
    handle: ({ search }, { project }) => project.market.discover(search),
  }),
  route({
    id: "activateListing",
    method: "POST",
    path: "/market/listings/{id}/activate",
    summary: "Make a listing callable, and pin its issuer's key and its price",
    input: z.strictObject({
      id: text,
      as: text.optional().describe("A server with `market: true`, if there are several."),
      capability: z.string().max(MAX_CHAIN_BYTES).describe("The seller's capability for this kernel, as JSON text."),
    }),
    output: recorded,
    handle: async ({ id, ...terms }, { project }) => ({ receipt: await project.market.activate(id, terms) }),
  }),
  route({
    id: "listActiveListings",
    method: "GET",
    path: "/market/active",
    summary: "List the activated listings",
    input: NO_INPUT,
    output: z.object({ items: z.array(z.object({ listing_id: z.string(), ...pinned })) }),
    handle: async (_input, { project }) => ({ items: await project.market.active() }),
  }),
  route({
    id: "deactivateListing",
    method: "POST",
    path: "/market/deactivate",
    summary: "End an activation",
    input: z.strictObject({ resource: text }),
    output: recorded,
    handle: async ({ resource }, { project }) => ({ receipt: await project.market.deactivate(resource) }),
  }),
  route({
    id: "listReputations",
    method: "GET",
    path: "/market/reputations",
    summary: "Score partners and activated sellers, which is advisory",
    input: z.strictObject({ name: text.optional().describe("One agent's name or seller's key.") }),
    output: z.object({ items: z.array(counterparty) }),
    handle: async ({ name }, { project }) => ({ items: await project.market.reputations(name) }),
  }),
  route({
    id: "grantByTier",
    method: "POST",
    path: "/market/grant",
    summary: "Set a tiered partner's ceiling from its reputation, and give its capability",
    input: z.strictObject({ agent: agentName }),
    output: recorded.extend({ capability: documentOf<Capability>("It works only with the partner's private key.") }),
    handle: ({ agent }, { project }) => project.market.grant(agent),
  }),
];
