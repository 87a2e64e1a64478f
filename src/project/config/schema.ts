import { z } from "zod";
import { UsageError } from "../../core/errors.js";
import { MAX_NAME_LENGTH, MAX_WAIT_MS } from "../../core/limits.js";
import { parsePublicKey } from "../../core/public-key.js";
import { parseRate } from "../../core/rate.js";
import { parsePattern } from "../../grants/scope.js";
import { hasOffsetTable } from "../../ledger/time-zone.js";
import { PERIODS, type Period } from "../../ledger/windows.js";
import { modelSchema, providerSchema } from "../../models/settings-schema.js";
import { DEFAULT_STORE } from "../paths.js";
import { parseStore } from "../store/location.js";
import { count, duration, flag, listOf, money, name, parsed, section } from "./fields.js";
import { parseListen } from "./listen.js";
import { adminSchema } from "./sections/admin.js";
import { alertsSchema } from "./sections/alerts.js";
import { anchorsSchema } from "./sections/anchors.js";
import { agentGuardsSchema, guardsSchema } from "./sections/guards.js";
import { marketSchema } from "./sections/market.js";
import { paymentsSchema } from "./sections/payments.js";
import { runSchema } from "./sections/run.js";
import { toolsSchema } from "./sections/tools.js";
import { workSchema } from "./sections/work.js";

const wait = duration.refine((ms) => ms <= MAX_WAIT_MS, `can be ${MAX_WAIT_MS / 60_000}m at most`);

const agentSchema = z.strictObject({
  budget: money,
  per: parsed(parsePeriod, "month").optional(),
  parent: parsed(String, "team").optional(),
  per_call: money.optional(),
  allow: listOf(parsed(parsePattern, "[/models/*]")).optional(),
  allow_unbounded: flag.optional(),
  lower_cap: flag.optional(),
  wait: wait.optional(),
  max_calls: count.optional(),
  rate: parsed(parseRate, "60/min").optional(),
  approve_above: money.optional(),
  approval_wait: wait.optional(),
  must_prepay: flag.optional(),
  pool: parsed(parsePublicKey, "the 64 hex digits that chio key prints at the pool").optional(),
  public_key: parsed(parsePublicKey, "the 64 hex digits that chio partner keygen prints").optional(),
  tiered: flag.optional(),
  guards: agentGuardsSchema,
  delegation: z.strictObject({ depth: count.optional(), children: count.optional() }).optional(),
});

export const configSchema = z.strictObject({
  listen: parsed(parseListen, "127.0.0.1:4100").optional(),
  store: parsed(parseStore, DEFAULT_STORE).optional(),
  timezone: parsed(parseTimezone, "Europe/Berlin").default("UTC"),
  providers: section(name, providerSchema),
  models: section(z.string().min(1).max(MAX_NAME_LENGTH), modelSchema),
  tools: toolsSchema,
  payments: paymentsSchema,
  work: workSchema,
  agents: section(name, agentSchema),
  guards: guardsSchema,
  run: runSchema,
  alerts: alertsSchema,
  anchors: anchorsSchema,
  market: marketSchema,
  admin: adminSchema,
});

export type Config = z.output<typeof configSchema>;
export type AgentSettings = z.output<typeof agentSchema>;

/** A mistake in the config, at a path of keys from its top. */
export interface Mistake {
  path: PropertyKey[];
  /** What to call the place, where the path itself may hold a secret. */
  shownPath?: PropertyKey[];
  message: string;
}

function parsePeriod(text: string): Period {
  const word = text.trim().toLowerCase();
  const period = PERIODS.find((it) => word === it || word === (it === "day" ? "daily" : `${it}ly`));
  if (period) return period;
  throw new UsageError(
    `"${text}" is not a period; use hour, day, week or month, or leave per out for a budget for life`,
  );
}

function parseTimezone(text: string): string {
  const zone = text.trim();
  // Only a name that this function gave has a table, and `Intl` is slow to set up.
  if (zone === "UTC" || hasOffsetTable(zone)) return zone;
  try {
    const canonical = new Intl.DateTimeFormat("en", { timeZone: zone }).resolvedOptions().timeZone;
    // Abbreviations such as CST or IST name several zones, and Node versions disagree on bare offsets.
    if (canonical === "UTC") return canonical;
    if (zone.includes("/")) return canonical.toLowerCase() === zone.toLowerCase() ? canonical : zone;
  } catch {
    // The message below covers an unknown zone too.
  }
  throw new UsageError(`"${zone}" is not a time zone's full name; write it like Europe/Berlin or America/New_York`);
}
