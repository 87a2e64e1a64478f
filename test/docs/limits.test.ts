import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import * as limits from "../../src/core/limits.js";
import { MAX_SERVER_TOOLS, MAX_TOOL_USES } from "../../src/models/allowances.js";
import { ROOT, read } from "./pages.js";

/** These bound the product's own work, and refuse nothing that a user sends. */
const INTERNAL = `MAX_MESSAGE_LENGTH MAX_BATCH_OPERATIONS MAX_RULE_RUNS MAX_REMEMBERED_KEYS MAX_KEPT_BODY_BYTES
  MAX_GUARD_ATTEMPTS MAX_REPORTED_HOSTS MAX_TOOL_LOG_LENGTH MAX_PRUNED_PROOFS MAX_ALERT_CAUSES MAX_ROLLUP_CHARACTERS
  MAX_ALERT_RETRY_MS MAX_PRICE_AGE_DAYS MAX_HINT_DELAY_SECONDS MAX_PAYMENT_CHECK_MS MAX_LOG_BLOCKS MAX_AUDIT_THREADS`;

const SCALES = { KiB: 2 ** 10, MiB: 2 ** 20, seconds: 1000, minutes: 60_000, hours: 3_600_000, days: 86_400_000 };
/** By the last word of a limit's name. */
const UNITS = { MIB: 2 ** 20, SECONDS: 1000, UNITS: 1e-6 };

test("docs/limits.md states every limit that a user can meet, at its value", () => {
  const rows = read("docs/limits.md").matchAll(/\| (?:USD )?([\d,]+) ?(\w*) *\| `(\w+?_([A-Z]+))` *\|$/gm);
  const stated = [...rows].map(([, figure, unit, name, lastWord]) => [
    name,
    Math.round((Number(figure.replaceAll(",", "")) * (SCALES[unit] ?? 1)) / (UNITS[lastWord] ?? 1)),
  ]);
  const enforced = Object.entries({ ...limits, MAX_SERVER_TOOLS, MAX_TOOL_USES }).filter(
    ([name]) => name.startsWith("MAX_") && !INTERNAL.split(/\s+/).includes(name),
  );
  expect(Object.fromEntries(stated)).toEqual(Object.fromEntries(enforced));
});

test("each of those limits is named by a test of its edge", () => {
  const files = readdirSync(`${ROOT}test`, { recursive: true, encoding: "utf8" }).filter(
    (file) => file.endsWith(".ts") && !/^(docs|fuzz)\b/.test(file),
  );
  const namesIn = (text) => text.match(/\bMAX_\w+/g) ?? [];
  const tried = new Set(files.flatMap((file) => namesIn(read(`test/${file}`))));
  expect(namesIn(read("docs/limits.md")).filter((name) => !tried.has(name))).toEqual([]);
});
