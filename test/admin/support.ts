import { expect } from "vitest";
import { chat, post, startTestGateway } from "../support/gateway.js";

/** A test gateway with a control token, and `admin(path, body?)`, which POSTs if there is a body. */
export async function startAdminGateway(options = {}) {
  const gateway = await startTestGateway(options);
  const token = await gateway.project.controlToken();
  return { ...gateway, token, admin: adminClient(gateway.url, token) };
}

export function adminClient(url, token) {
  return async (path, body?) => {
    const response = await fetch(`${url}/admin/v1${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}` },
      body: body && JSON.stringify(body),
    });
    return { status: response.status, body: await response.json() };
  };
}

/** A team whose `fixer` has been served, refused, left with an unknown hold, and parked for approval. */
export async function startBusyGateway({ model = "flat", purpose = "Buy the data", store = undefined } = {}) {
  const gateway = await startAdminGateway({
    config: {
      store,
      models: { [model]: { provider: "openai", max_output_tokens: 400_000, price: { input: 0, output: 10 } } },
      tools: { shop: { prices: { buy: "USD 0.60" } } },
      agents: {
        fixer: { parent: "team", budget: "USD 2.00", approve_above: "USD 0.50", guards: [{ max_size: "1 MiB" }] },
        team: { budget: "USD 100", per: "month", allow: ["/models/*", "/tools/*"] },
      },
    },
    simulator: {
      answer: () => ({ usage: { input: 0, output: 3000 } }),
      intercept: ({ raw }, response) => raw.includes("Hang up") && Boolean(response.destroy()),
    },
  });
  const call = async (fields = {}) => {
    const response = await chat(gateway, { model, ...fields });
    await response.text();
    return response.status;
  };
  const buy = async (request_id = "order-1") => {
    const body = { tool_server: "shop", tool_name: "buy", request_id, governed_intent: { purpose } };
    return (await (await post(gateway, "/v1/evaluate", body)).json()).status;
  };
  const outcomes = [
    await call(),
    await call({ messages: [{ role: "user", content: "Hang up" }] }),
    await buy(),
    await call({ max_tokens: 300_000 }),
  ];
  expect(outcomes).toEqual([200, 502, "pending_approval", 402]);
  return { ...gateway, call, buy };
}
