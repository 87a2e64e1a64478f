import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Caller } from "../ledger/rules/admission.js";
import { Log } from "../project/log.js";
import type { Project } from "../project/project.js";
import { Traffic } from "./traffic.js";

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** Counts and logs every request. Gives a function that renders the metrics, and loads them on its first use. */
export function observe(app: FastifyInstance, project: Project): () => Promise<string> {
  const log = new Log(project.file.environment);
  const traffic = new Traffic();

  // Fastify's `onResponse` hook would miss a reply that is broken off.
  app.addHook("onRequest", (request, { raw }, done) => {
    const startMs = performance.now();
    traffic.inFlight++;
    // Node lets headers be read back only from a reply that has had one set on its own.
    if (log.isOn("info")) raw.setHeader("chio-request-id", "").removeHeader("chio-request-id");
    raw.on("close", () => {
      const elapsedMs = performance.now() - startMs;
      const route = routeOf(request);
      const status = raw.writableEnded ? raw.statusCode : BROKEN_OFF;
      traffic.inFlight--;
      traffic.count(route, status, elapsedMs);
      const level = status >= 500 ? "warn" : "info";
      if (!log.isOn(level)) return;
      log.write(level, "request", {
        method: request.method,
        route,
        status,
        ms: Math.round(elapsedMs),
        agent: (request as { caller?: Caller }).caller?.agent,
        request_id: raw.getHeader("chio-request-id")?.toString(),
      });
    });
    done();
  });

  return async () => (await import("./metrics.js")).renderMetrics(project, traffic);
}

/** The number that nginx made customary for a reply that never reached its end. */
const BROKEN_OFF = 499;
const MODEL_ROUTE = /^\/v1\/(?:chat\/completions|responses|embeddings|messages|models)\b|^\/v1beta\/models\b/;

/** Never the URL itself: a caller chooses that, and may put a key in it. */
function routeOf({ routeOptions, url }: FastifyRequest): string {
  const pattern = routeOptions.url ?? "/*";
  return pattern === "/*" ? (MODEL_ROUTE.exec(url)?.[0] ?? "other") : pattern;
}
