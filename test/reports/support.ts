import { uuid7 } from "../../src/core/ids.js";
import { authorize } from "../../src/ledger/rules/authorize.js";
import { close } from "../../src/ledger/rules/close.js";
import { headOf } from "../../src/ledger/rules/log.js";
import { writeConfig } from "../support/folders.js";
import { configFor, openTestProject } from "../support/gateway.js";
import { completed, requestFor, USD } from "../support/ledger.js";

/** Nothing listens there, and nothing is dispatched. */
export const NOWHERE = "http://127.0.0.1:9";

export async function projectWith(config, env) {
  const folder = writeConfig(configFor(NOWHERE, config));
  return { folder, project: await openTestProject(folder, env) };
}

/** Records a call through the ledger's own rules. `outcome` defaults to a cost of the whole hold. */
export async function record({ ledger }, dollars, { agent = "fixer", outcome, ...request } = {}) {
  const units = Math.round(dollars * USD);
  const { policyRevision } = await ledger.read(headOf);
  const ask = { callId: uuid7(), caller: { agent }, policyRevision, quote: { units }, waitedMs: 0 };
  const { nonce } = await ledger.commit(authorize, { ...ask, request: requestFor(request) });
  if (nonce) await ledger.commit(close, { holdId: nonce.reserved_hold_id, outcome: outcome ?? completed(units) });
  return nonce?.reserved_hold_id;
}

export const LOST = { kind: "unknown", reason: "cut off" };
