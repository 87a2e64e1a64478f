import { fileURLToPath } from "node:url";
import { freePort, startServer } from "../support/processes.mjs";

const SERVER = fileURLToPath(new URL("bare-server.mjs", import.meta.url));

export const bare = {
  name: "bare proxy",
  async start(providerUrl) {
    const port = await freePort();
    return startServer(process.execPath, [SERVER, port, providerUrl], port);
  },
};
