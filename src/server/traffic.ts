/** From a refusal, which takes a millisecond, to a reasoning model's longest reply. */
export const DURATION_BUCKETS_SECONDS = [0.005, 0.025, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];

interface RouteTraffic {
  byStatus: Map<number, number>;
  /** Requests within each bucket alone, and then those past the last. */
  durations: number[];
  totalSeconds: number;
}

/** This process's requests, in plain numbers, so that counting one costs no library's start-up or label lookups. */
export class Traffic {
  inFlight = 0;
  readonly routes = new Map<string, RouteTraffic>();

  count(route: string, status: number, elapsedMs: number): void {
    const traffic = this.routes.get(route) ?? this.#add(route);
    const seconds = elapsedMs / 1000;
    const found = DURATION_BUCKETS_SECONDS.findIndex((bound) => seconds <= bound);
    const bucket = found < 0 ? DURATION_BUCKETS_SECONDS.length : found;
    traffic.byStatus.set(status, (traffic.byStatus.get(status) ?? 0) + 1);
    traffic.durations[bucket] = (traffic.durations[bucket] ?? 0) + 1;
    traffic.totalSeconds += seconds;
  }

  #add(route: string): RouteTraffic {
    const durations = Array.from({ length: DURATION_BUCKETS_SECONDS.length + 1 }, () => 0);
    const traffic = { byStatus: new Map(), durations, totalSeconds: 0 };
    this.routes.set(route, traffic);
    return traffic;
  }
}
