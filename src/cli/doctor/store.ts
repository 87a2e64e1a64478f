import { statfsSync } from "node:fs";
import { dirname } from "node:path";
import { CLOCK_SLACK_SECONDS, MIN_FREE_DISK_BYTES } from "../../core/limits.js";
import { callHoldTotals } from "../../ledger/hold-status.js";
import type { Operation } from "../../ledger/operation.js";
import { isPostgresUrl } from "../../ledger/postgres/address.js";
import { headOf } from "../../ledger/rules/log.js";
import type { LoadedConfig } from "../../project/config/load.js";
import { DEFAULT_STORE } from "../../project/paths.js";
import type { Project } from "../../project/project.js";
import { resolveStore, shownStore } from "../../project/store/location.js";
import { readPolicy } from "../../project/stored-policy.js";
import { hasValidSeal } from "../../receipts/sealing.js";
import { type Finding, findingsOf } from "./finding.js";

const { ok, warn, fail } = findingsOf("store");

/** Takes the write lock as a call would, and changes nothing. */
const probe: Operation<null, { guarantee: string; skewMs: number; receiptCount: number; lastSeq: number }> = {
  name: "probe",
  decide(context) {
    const { books, guarantee, nowMs, localNowMs } = context;
    const [last] = books.query<{ seq: number | null }>({ sql: "SELECT MAX(seq) AS seq FROM receipts", params: [] });
    return {
      guarantee,
      skewMs: nowMs - localNowMs,
      receiptCount: headOf(context).receiptCount,
      lastSeq: last?.seq ?? 0,
    };
  },
};

export async function checkStore(project: Project, loaded: LoadedConfig | undefined): Promise<Finding[]> {
  const { guarantee, skewMs, receiptCount, lastSeq } = await project.ledger.commit(probe, null);
  const store = loaded && (loaded.config.store ?? DEFAULT_STORE);
  const findings = [
    ok(`${store ? shownStore(store) : "The ledger"} takes transactions as ${guarantee}. Receipts: ${receiptCount}.`),
  ];

  const [newest] = await project.history.receipts({ limit: 1 });
  if (lastSeq !== receiptCount || !hasValidSeal(newest)) {
    findings.push(
      fail("The end of the receipt log is missing or has been changed.", "restore the ledger from a backup"),
    );
  }
  if (Math.abs(skewMs) > CLOCK_SLACK_SECONDS * 1000) {
    findings.push(warn(`The store's clock is ${Math.round(skewMs / 1000)} s from this machine's.`, "run NTP on both"));
  }
  if (store && !isPostgresUrl(store)) {
    const { bavail, bsize } = statfsSync(dirname(resolveStore(project.directory, store)));
    const free = `Its disk has ${Math.floor((bavail * bsize) / 2 ** 20)} MiB free. Once it is full, every call is refused.`;
    if (bavail * bsize < MIN_FREE_DISK_BYTES) findings.push(warn(free, "make room, or move the ledger"));
  }
  const unknown = (await callHoldTotals(project.ledger)).unknown.count;
  if (unknown > 0)
    findings.push(warn(`Unknown holds, which count against their budgets: ${unknown}.`, "chio hold list"));
  return findings;
}

export async function checkAlerts({ ledger, alerts }: Project): Promise<Finding[]> {
  const { ok, warn } = findingsOf("alerts");
  if (!(await readPolicy(ledger)).policy.alerts) return [];
  const failing = (await alerts.pending()).filter(({ last_failure }) => last_failure);
  if (failing.length === 0) return [ok("None has failed to be delivered.")];
  return [warn(`Not delivered yet: ${failing.length}, since ${failing[0]?.last_failure}.`, "chio alert test")];
}
