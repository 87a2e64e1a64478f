import { generateKeyPair, narrowCapability, partnerFetch } from "../../src/grants/partners/index.js";
import { startTestGateway } from "../support/gateway.js";

export const CHAT = { model: "flat", max_tokens: 10_000, messages: [{ role: "user", content: "Hello" }] };

/** A gateway with the agent `fixer`, and the partner `acme` with USD 2. */
export async function startPartnerGateway({ terms = {}, config = {}, simulator = {} } = {}) {
  const { publicKey, privateKey } = generateKeyPair();
  const agents = { fixer: { budget: "USD 2" }, acme: { budget: "USD 2", public_key: publicKey, ...terms } };
  const gateway = await startTestGateway({ config: { agents, ...config }, simulator });
  return { ...gateway, acme: { capability: await gateway.project.partnerCapability("acme"), privateKey } };
}

export function subAgentOf(holder, terms = {}) {
  const { publicKey, privateKey } = generateKeyPair();
  return { capability: narrowCapability(holder, { publicKey, budget: "USD 1", ...terms }), privateKey };
}

export function callAs({ url }, holder, body = CHAT, path = "/v1/chat/completions", headers = {}) {
  return partnerFetch({ url, ...holder })(url + path, { method: "POST", body: JSON.stringify(body), headers });
}

/** The request that a holder would send, as someone on the way would capture it. */
export async function capture(...call) {
  const real = globalThis.fetch;
  globalThis.fetch = async (_url, { method, headers, body }) => ({ method, headers, body });
  try {
    return await callAs(...call);
  } finally {
    globalThis.fetch = real;
  }
}

export function send({ url }, request, path = "/v1/chat/completions") {
  return fetch(url + path, request);
}

/** "ok", or the refusal's name. */
export async function endOf(answer) {
  const response = await answer;
  await response.arrayBuffer();
  return response.headers.get("chio-refusal") ?? (response.ok ? "ok" : response.status);
}

export async function rowsIn({ project }, table) {
  const [{ count }] = await project.ledger.query({ sql: `SELECT COUNT(*) AS count FROM ${table}`, params: [] });
  return count;
}
