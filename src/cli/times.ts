import { localIsoTime } from "../ledger/windows.js";

/** A command has one project, whose zone is also the one that `--since` is read in. */
let zone = "UTC";

export function showTimesIn(timezone: string): void {
  zone = timezone;
}

/** An ISO 8601 time or Unix seconds, for people: on the project's clocks, with their offset. JSON and CSV stay in UTC. */
export function shownTime(at: string | number | undefined, absent = "never"): string {
  return at === undefined ? absent : localIsoTime(typeof at === "number" ? at * 1000 : Date.parse(at), zone);
}
