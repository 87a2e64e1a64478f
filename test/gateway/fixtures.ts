import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, vi } from "vitest";
import { housePrice } from "../models/fixtures.js";
import { budgetOf, startTestGateway } from "../support/gateway.js";

export const hello = [{ role: "user", content: "Hello" }];

const house = (provider) => ({ provider, context_window: 1_000_000, max_output_tokens: 64_000, price: housePrice });

/** A gateway with a USD 3 / 15 model at each provider, beside `flat`. `fixer` gives that agent's terms. */
export function start({ fixer = {}, models = {}, config = {}, ...simulator } = {}) {
  return startTestGateway({
    simulator,
    config: {
      models: { gpt: house("openai"), claude: house("anthropic"), gemini: house("gemini"), ...models },
      agents: { fixer: { budget: "USD 20", ...fixer } },
      ...config,
    },
  });
}

export const message = (fields = {}) => ({ model: "claude", max_tokens: 1000, messages: hello, ...fields });

export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 5 });

/** The receipts of calls, oldest first, without those of the ledger's own events. */
export async function callReceipts({ project }) {
  return (await project.history.receipts()).filter(({ metadata }) => !metadata.ledger_event).reverse();
}

export async function verdicts(gateway) {
  return (await callReceipts(gateway)).map(({ decision }) => decision.verdict);
}

/** In dollars. */
export async function money({ project }, agent = "fixer") {
  const { spent, held } = await budgetOf(project, agent);
  return { spent: Number(spent), held: Number(held) };
}

export function settlesAt(gateway, expected) {
  return eventually(async () => expect(await money(gateway)).toEqual(expected));
}

/** Reads a reply to its end, and gives its status with the gateway's code if it is a refusal. */
export async function fateOf(pending) {
  const response = await pending;
  await response.arrayBuffer();
  return [response.status, response.headers.get("chio-refusal")].filter(Boolean).join(" ");
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function tally(values) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

/** A chat stream's events. With the model `flat`, its 100 tokens cost USD 0.001. */
export const EVENTS = {
  text: (content) => `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content } }] })}\n\n`,
  usage: 'data: {"choices":[],"usage":{"prompt_tokens":1,"completion_tokens":100}}\n\n',
  done: "data: [DONE]\n\n",
};
export const SSE = { "content-type": "text/event-stream" };

/** An `intercept` for the simulated provider that answers every request itself. */
export const answering = (reply) => async (request, response) => {
  await reply(response, request);
  return true;
};

/** A loopback port that accepts connections and never speaks. Once closed, it refuses them. */
export async function silentPort() {
  const sockets = [];
  const server = createServer((socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    for (const socket of sockets) socket.destroy();
    return new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(close);
  return { port: server.address().port, sockets, close };
}
