import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** A server on a free loopback port, for as long as the test lasts. */
export async function httpServer(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(close);
  const { port } = server.address();
  return { server, port, url: `http://127.0.0.1:${port}`, close };
}

export const statusOf = (response) => response.arrayBuffer().then(() => response.status);
