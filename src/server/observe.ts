import type { IncomingMessage, ServerResponse } from "node:http";
import { uptimeMs } from "../core/clock.js";
import { REFUSALS, type Refusal } from "../core/refusal.js";
import type { Caller } from "../ledger/rules/admission.js";
import { Log } from "../project/log.js";
import type { Project } from "../project/project.js";
import { Traffic } from "./traffic.js";

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** The number that nginx made customary for a reply that never reached its end. */
const BROKEN_OFF = 499;
const MODEL_ROUTE = /^\/v1\/(?:chat\/completions|responses|embeddings|messages|models)\b|^\/v1beta\/models\b/;

/** Counts and logs every request. */
export class Observer {
  readonly #log: Log;
  readonly #traffic = new Traffic();

  constructor(private readonly project: Project) {
    this.#log = new Log(project.file.environment);
  }

  get isIdle(): boolean {
    return this.#traffic.inFlight === 0;
  }

  readonly metrics = async () => (await import("./metrics.js")).renderMetrics(this.project, this.#traffic);

  /** `call` is read when the reply has ended, by which time its caller and any refusal are known. */
  watch(
    request: IncomingMessage,
    response: ServerResponse,
    call: { caller?: Caller; refusal?: Refusal },
    pattern = "/*",
  ): void {
    const startMs = uptimeMs();
    this.#traffic.inFlight++;
    // Node lets headers be read back only from a reply that has had one set on its own.
    if (this.#log.isOn("info")) response.setHeader("chio-request-id", "").removeHeader("chio-request-id");
    response.on("close", () => {
      const elapsedMs = uptimeMs() - startMs;
      // Never the URL itself: a caller chooses that, and may put a key in it.
      const route = pattern === "/*" ? (MODEL_ROUTE.exec(request.url ?? "")?.[0] ?? "other") : pattern;
      const status = response.writableEnded ? response.statusCode : BROKEN_OFF;
      this.#traffic.inFlight--;
      this.#traffic.count(route, status, elapsedMs);
      const { refusal } = call;
      // Some clients are sent a failure as a 400. A 401 to a known caller is a provider's, about the gateway's key.
      const isFailure = (refusal ? REFUSALS[refusal.code].status : status) >= 500 || (status === 401 && call.caller);
      const level = isFailure ? "warn" : "info";
      if (!this.#log.isOn(level)) return;
      this.#log.write(level, "request", {
        method: request.method,
        route,
        status,
        ms: Math.round(elapsedMs),
        agent: call.caller?.agent,
        refusal: refusal?.code,
        request_id: refusal?.data.requestId ?? response.getHeader("chio-request-id")?.toString(),
      });
    });
  }
}
