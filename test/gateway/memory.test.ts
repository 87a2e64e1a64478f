import { request } from "node:http";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { gate } from "../support/gateway.js";
import { EVENTS, eventually, SSE, settlesAt, start } from "./fixtures.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

function bytesInUse() {
  collectGarbage();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

test("a stream in flight keeps nothing of its request", async () => {
  const [STREAMS, BODY_BYTES] = [20, 2_000_000];
  const finish = gate();
  // This provider shares the process, so it must not keep the request either.
  const intercept = (_, response) => {
    response.writeHead(200, SSE).write(EVENTS.text("Hi"));
    finish.opened.then(() => response.end(EVENTS.usage + EVENTS.done));
    return true;
  };
  const gateway = await start({ intercept, keepRequests: false });
  const body = Buffer.from(
    JSON.stringify({
      model: "flat",
      max_tokens: 100,
      stream: true,
      messages: [{ role: "user", content: "x".repeat(BODY_BYTES) }],
    }),
  );
  const open = () =>
    new Promise((resolve, reject) => {
      const options = { method: "POST", headers: { "x-api-key": gateway.key } };
      request(`${gateway.url}/v1/chat/completions`, options, (response) => resolve(response.resume()))
        .on("error", reject)
        .end(body);
    });
  await open();
  const before = bytesInUse();
  for (let opened = 1; opened < STREAMS; opened++) await open();
  await eventually(() => expect(bytesInUse() - before).toBeLessThan((STREAMS * BODY_BYTES) / 4));
  finish.open();
  await settlesAt(gateway, { spent: 0.02, held: 0 });
});
