import { canonicalJson } from "../core/canonical-json.js";
import { hashJson } from "../core/hash.js";
import type { JsonObject } from "../core/json.js";
import { Refusal } from "../core/refusal.js";
import type { Resource } from "../core/resource.js";
import type { CallRequest, DeniedCall, Plan } from "../kernel/call.js";
import type { Quote } from "../ledger/quote.js";
import type { WorkTerms } from "./documents.js";
import { WORK_SERVER } from "./settings.js";

export function resourceOf(provider: string): Resource {
  return { server: WORK_SERVER, tool: provider };
}

/** An agreement as a kernel call. If `check` refuses the terms, the call is denied with a receipt. */
export function planAgreement(terms: WorkTerms, quote: Quote, check: () => void): Plan | DeniedCall {
  const text = canonicalJson(terms);
  const parameters: JsonObject = JSON.parse(text);
  const request: CallRequest = {
    resource: resourceOf(terms.provider.name),
    // The terms hold only the input's hash, so an approver and the receipt may see all of them.
    action: { parameters, parameter_hash: hashJson(terms) },
    redaction_mode: "none",
    tool_origin: "caller_executed",
    requestId: terms.id,
    isPrepaid: true,
    runsProgram: !("key" in terms.evaluator),
  };
  try {
    check();
  } catch (error) {
    if (error instanceof Refusal) return { request, denial: error.data };
    throw error;
  }
  const input = { arguments: parameters, sizeBytes: Buffer.byteLength(text), seller: terms.provider.name };
  return { request, input, quote };
}
