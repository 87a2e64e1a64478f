import type { Json, JsonObject } from "../../core/json.js";
import { formatAmount } from "../../core/money.js";
import type { Edit } from "../protocols/protocol.js";
import type { Bound, Run } from "./bound.js";
import type { Demand, Terms } from "./demand.js";

/** How a hold was reached, for its receipt. Tokens show as `[quantity, USD per million]`, as in a cost's breakdown. */
export function basisOf(bound: Bound, demand: Demand, terms: Terms, edits: Edit[]): JsonObject {
  const { route } = bound.called;
  const basis = showRun(bound.called);
  basis.input_from = inputSource(bound.called, demand, terms);
  if (demand.generates) basis.output_from = outputSource(bound.called, demand, terms);
  basis.prices_from = route.priceSource;
  if (terms.countedTokens !== undefined) basis.counted_tokens = terms.countedTokens;
  if (terms.cap !== undefined && demand.cap !== undefined) basis.cap_lowered_from = demand.cap;
  if (demand.choices > 1) basis.choices = demand.choices;
  if (bound.feeUnits > 0) basis.fees = formatAmount(bound.feeUnits);
  if (bound.others.length > 0) basis.others = bound.others.map((run) => ({ model: run.route.model, ...showRun(run) }));
  if (edits.length > 0) basis.wrote = Object.assign({}, ...edits.map((it) => it.shown ?? { [it.member]: it.value }));
  return basis;
}

function showRun({ inputTokens, outputTokens, rates, passes, tiers }: Run): Record<string, Json> {
  const shown: Record<string, Json> = {
    input: [inputTokens === Infinity ? null : inputTokens, rates.input.text],
    output: [outputTokens === Infinity ? null : outputTokens, rates.output.text],
  };
  if (passes > 1) shown.passes = passes;
  if (tiers.length > 0) shown.tiers = tiers;
  return shown;
}

function inputSource({ inputTokens }: Run, demand: Demand, terms: Terms): string {
  if (terms.countedTokens !== undefined) return "counter";
  if (demand.fillsWindow) return `context window, for ${demand.fillsWindow}`;
  if (inputTokens < demand.inputTokens + demand.historyTokens) return "context window";
  return demand.historyTokens > 0 ? "request size and recorded history" : "request size";
}

function outputSource({ route }: Run, demand: Demand, terms: Terms): string {
  if (terms.cap !== undefined) return "written cap";
  if (demand.cap !== undefined) return "cap";
  return route.maxOutput ? "model ceiling" : "context window";
}
