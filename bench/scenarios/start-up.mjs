import { bare, chio, portkey, withGateways } from "../gateways/index.mjs";
import { call, workload } from "../support/load.mjs";
import { startInstantProvider } from "../support/providers.mjs";
import { figure, printTable, range } from "../support/report.mjs";
import { interleave, median } from "../support/rounds.mjs";

export const startUp = {
  title: "from a new process to its first reply",
  async run({ rounds }) {
    const gateways = [chio, portkey, bare];
    const work = workload({ bytes: 1000 });
    const provider = await startInstantProvider({ stream: false });
    const starts = await interleave(gateways, rounds, (gateway) =>
      withGateways([gateway], provider, ([running]) => measure(running, work)),
    );
    await provider.stop();
    printTable(gateways.map(({ name }, index) => row(name, starts[index])));
  },
};

/** Timing the first reply, and not the open port, counts whatever a gateway loads lazily. */
async function measure(gateway, work) {
  const { lastByteAtMs } = await call(gateway, work);
  return { elapsedMs: lastByteAtMs - gateway.spawnedAtMs, peakMegabytes: gateway.peakMegabytes() };
}

function row(name, starts) {
  const times = starts.map((start) => start.elapsedMs);
  const peak = median(starts.map((start) => start.peakMegabytes));
  return { Gateway: name, "Start-up ms": figure(median(times)), Range: range(times), "Peak MB": figure(peak) };
}
