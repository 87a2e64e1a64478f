import { once } from "node:events";
import { serve } from "@hono/node-server";

/** Serves a `fetch` handler on a free loopback port. */
export async function listen(fetch) {
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    async stop() {
      server.close().closeAllConnections();
    },
  };
}
