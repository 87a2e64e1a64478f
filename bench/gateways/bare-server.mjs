// The least that a Node gateway can do: read a request, send it on and relay the reply. It parses and records nothing.

import { createServer } from "node:http";
import { Pool } from "undici";

const [port, providerUrl] = process.argv.slice(2);
const provider = new Pool(providerUrl);
const headers = { "content-type": "application/json" };

createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    provider.dispatch({ method: "POST", path: request.url, headers, body: Buffer.concat(chunks) }, relayTo(response));
  });
}).listen({ port: Number(port), host: "127.0.0.1" });

function relayTo(response) {
  return {
    // undici tells which handler interface is in use by the presence of this method.
    onRequestStart() {},
    onResponseStart: (_, status, replied) => response.writeHead(status, { "content-type": replied["content-type"] }),
    onResponseData: (_, chunk) => response.write(chunk),
    onResponseEnd: () => response.end(),
    onResponseError: () => response.destroy(),
  };
}
