import { z } from "zod";
import type { AnchorStatus } from "../../../evidence/anchors/schedule.js";
import type { ComptrollerReport } from "../../../evidence/comptroller-format.js";
import type { ProofBundle } from "../../../receipts/proof-bundle.js";
import { NO_INPUT, route } from "../route.js";
import { agentName, documentOf, text } from "../schemas.js";

const anchors = z.object({
  items: z.array(documentOf<AnchorStatus>("What one destination has been given.", { kind: z.string(), size: z.int() })),
});
const seconds = z.int().min(0).optional().describe("Unix seconds.");

export const evidenceRoutes = [
  route({
    id: "getCheckpoint",
    method: "GET",
    path: "/log/checkpoint",
    summary: "Sign a checkpoint over every receipt so far",
    input: NO_INPUT,
    output: z.object({ checkpoint: z.string().describe("A C2SP signed note."), key: z.string() }),
    handle: async (_input, { project }) => ({ checkpoint: await project.log.checkpoint(), key: project.publicKey }),
  }),
  route({
    id: "proveReceipt",
    method: "GET",
    path: "/log/proofs/{id}",
    summary: "Prove that a receipt is in the log",
    input: z.strictObject({ id: text }),
    output: documentOf<ProofBundle>("A proof bundle.", { checkpoint: z.string(), path: z.array(z.string()) }),
    handle: ({ id }, { project }) => project.log.prove(id),
  }),
  route({
    id: "listAnchors",
    method: "GET",
    path: "/log/anchors",
    summary: "List what each anchor destination has been given",
    input: NO_INPUT,
    output: anchors,
    handle: async (_input, { project }) => ({ items: await project.log.anchors() }),
  }),
  route({
    id: "anchorNow",
    method: "POST",
    path: "/log/anchors",
    summary: "Anchor a checkpoint now",
    input: NO_INPUT,
    output: anchors,
    handle: async (_input, { project }) => ({ items: await project.log.anchor() }),
  }),
  route({
    id: "makeComptrollerReport",
    method: "POST",
    path: "/reports/comptroller",
    summary: "Make the comptroller report, which checks every receipt",
    input: z.strictObject({ agent: agentName.optional(), since: seconds, until: seconds }),
    output: documentOf<ComptrollerReport>("The surface report.", { schema: z.string() }),
    // One thread, since the other cores are serving calls.
    handle: (filters, { project }) => project.log.comptroller({ ...filters, threads: 1 }),
  }),
];
