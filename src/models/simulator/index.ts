/** A stand-in for OpenAI, Anthropic and Gemini on loopback. It runs no model and costs nothing. */

import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { readRequest } from "./request.js";
import { respond, sendError } from "./respond.js";
import type { SimulatedProvider, SimulatedRequest, SimulatorOptions } from "./types.js";

export type * from "./types.js";

/** Room for a burst of a few thousand connections, which Node's default of 511 would delay by a second. */
const LISTEN_BACKLOG = 4096;

export async function startSimulatedProvider(options: SimulatorOptions = {}): Promise<SimulatedProvider> {
  const requests: SimulatedRequest[] = [];
  const countRequests: SimulatedRequest[] = [];

  async function handle(message: IncomingMessage, response: ServerResponse): Promise<void> {
    const request = await readRequest(message);
    if (options.keepRequests) (request.protocol === "count" ? countRequests : requests).push(request);
    if (await options.intercept?.(request, response)) return;
    await respond(request, response, options);
  }

  const server = createServer((message, response) => {
    handle(message, response).catch((error: unknown) => fail(response, error));
  });
  // Closing an idle connection can race with its reuse, which a gateway must then record as an unknown outcome.
  server.keepAliveTimeout = 0;
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: LISTEN_BACKLOG }), "listening");
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}`, requests, countRequests, close: () => close(server) };
}

function fail(response: ServerResponse, error: unknown): void {
  if (response.headersSent) response.destroy();
  else sendError(response, 500, "api_error", `The simulated provider failed: ${String(error)}`);
}

function close(server: Server): Promise<void> {
  return new Promise((resolve) => {
    server.close(() => resolve());
    server.closeAllConnections();
  });
}
