import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startSimulatedProvider } from "../../dist/models/simulator/index.js";
import { CHAT_PATH, MODEL } from "./conversation.mjs";
import { freePort, startServer } from "./processes.mjs";
import { scratchFolder } from "./workspace.mjs";

const REPLY_WORDS = 30;

/** Streams a word at a time, as a model does. It runs in the benchmark's own process. */
export async function startPacedProvider({ words, chunkDelayMs }) {
  const text = "word ".repeat(words);
  const provider = await startSimulatedProvider({ answer: () => ({ text, chunkDelayMs }) });
  return { url: provider.url, stop: provider.close };
}

/** Replays one reply from nginx, which costs so little that the gateway is what gets measured. */
export async function startInstantProvider({ stream }) {
  const folder = scratchFolder("nginx");
  const port = await freePort();
  writeFileSync(join(folder, "reply"), await recordReply(stream));
  writeFileSync(join(folder, "nginx.conf"), nginxConfig(folder, port, stream));
  return startServer("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], port);
}

async function recordReply(stream) {
  const provider = await startPacedProvider({ words: REPLY_WORDS, chunkDelayMs: 0 });
  const body = JSON.stringify({ model: MODEL, stream, stream_options: { include_usage: true } });
  const reply = await (await fetch(provider.url + CHAT_PATH, { method: "POST", body })).text();
  await provider.stop();
  return reply;
}

function nginxConfig(folder, port, stream) {
  const temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path tmp;`);
  return `
    daemon off;
    master_process off;
    pid nginx.pid;
    events { worker_connections 1000; }
    http {
      ${temporaryPaths.join(" ")}
      access_log off;
      open_file_cache max=4;
      keepalive_requests 1000000000;
      keepalive_timeout 1h;
      client_body_buffer_size 1m;
      server {
        listen 127.0.0.1:${port};
        root "${folder}";
        location = ${CHAT_PATH} {
          # Mirroring makes nginx read the whole request before it answers, as a provider must.
          mirror /discard;
          # No such file exists, and the redirect turns the POST into a GET that a file can answer.
          log_not_found off;
          error_page 404 =200 /reply;
        }
        location = /discard { internal; return 204; }
        location = /reply {
          internal;
          default_type ${stream ? "text/event-stream" : "application/json"};
          # A filter hides the length, so a stream is sent chunked, as a real one is.
          ${stream ? "ssi on; ssi_types *;" : ""}
        }
      }
    }`;
}
