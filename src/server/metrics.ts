import { giveWay } from "../core/give-way.js";
import { Refusal } from "../core/refusal.js";
import { type LedgerFigures, ledgerFigures, type Sample } from "../evidence/reports/figures.js";
import type { Project } from "../project/project.js";
import { DURATION_BUCKETS_SECONDS, type Traffic } from "./traffic.js";

/** Prometheus's text format. It is written afresh, so a budget that has left the config leaves the metrics too. */
export async function renderMetrics(project: Project, traffic: Traffic): Promise<string> {
  const families: string[] = [];
  const add = (name: string, help: string, samples: Sample[]) => {
    const type = name.endsWith("_total") ? "counter" : "gauge";
    const lines = samples.map((sample) => lineOf(name, sample));
    if (lines.length > 0) families.push(familyText(name, help, type, lines));
  };

  const figures = await readFigures(project);
  add("store_up", "1 if the ledger answered this scrape.", [[{}, Number(figures !== undefined)]]);
  for (const { name, help, samples } of figures ?? []) {
    add(name, help, samples);
    await giveWay();
  }

  const requests = [...traffic.routes].flatMap(([route, { byStatus }]) =>
    [...byStatus].map(([status, count]): Sample => [{ route, status }, count]),
  );
  add("http_requests_total", "Requests that this process has ended.", requests);
  add("http_requests_in_flight", "Requests that this process is serving.", [[{}, traffic.inFlight]]);
  add("process_resident_memory_bytes", "This process's resident memory.", [[{}, process.memoryUsage.rss()]]);
  return [...families, durationHistogram(traffic)].join("\n");
}

function familyText(name: string, help: string, type: string, lines: string[]): string {
  return `# HELP chio_${name} ${help}\n# TYPE chio_${name} ${type}\n${lines.join("")}`;
}

function lineOf(name: string, [labels, value]: Sample): string {
  let pairs = "";
  for (const label in labels) pairs += `${pairs && ","}${label}="${escaped(String(labels[label]))}"`;
  return `chio_${name}${pairs && `{${pairs}}`} ${value}\n`;
}

const SPECIAL = /[\\"\n]/;

function escaped(text: string): string {
  return SPECIAL.test(text) ? text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n") : text;
}

/** A scrape matters most while the store is down. */
async function readFigures({ ledger }: Project): Promise<LedgerFigures | undefined> {
  try {
    return await ledgerFigures(ledger);
  } catch (error) {
    if (error instanceof Refusal && error.code === "store_unavailable") return undefined;
    throw error;
  }
}

function durationHistogram({ routes }: Traffic): string {
  const name = "http_request_duration_seconds";
  const lines: string[] = [];
  for (const [route, { durations, totalSeconds }] of routes) {
    let count = 0;
    durations.forEach((within, bucket) => {
      count += within;
      lines.push(lineOf(`${name}_bucket`, [{ route, le: DURATION_BUCKETS_SECONDS[bucket] ?? "+Inf" }, count]));
    });
    lines.push(lineOf(`${name}_sum`, [{ route }, totalSeconds]), lineOf(`${name}_count`, [{ route }, count]));
  }
  return familyText(name, "From a request's headers to its reply's last byte.", "histogram", lines);
}
