import { bare, chio, portkey, withGateways } from "../gateways/index.mjs";
import { call, workload } from "../support/load.mjs";
import { startPacedProvider } from "../support/providers.mjs";
import { figure, printTable } from "../support/report.mjs";

const STREAMS = 1000;
const TARGET_MEGABYTES = 300;
/** About 15 seconds, which leaves the slowest gateway time to open the last stream before the first ends. */
const STREAM = { words: 60, chunkDelayMs: 250 };

export const slowStreams = {
  title: `peak memory with ${figure(STREAMS)} slow streams at once`,
  async run() {
    const provider = await startPacedProvider(STREAM);
    const peaks = new Map();
    for (const gateway of [chio, portkey, bare]) peaks.set(gateway, await withGateways([gateway], provider, measure));
    await provider.stop();
    printTable([...peaks].map(([{ name }, peak]) => ({ Gateway: name, "Peak MB": figure(peak) })));
    console.log(
      `- chio is ${peaks.get(chio) <= TARGET_MEGABYTES ? "within" : "over"} its target of ${TARGET_MEGABYTES} MB`,
    );
  },
};

async function measure([gateway]) {
  const work = workload({ bytes: 1000, stream: true });
  const streams = await Promise.all(Array.from({ length: STREAMS }, () => call(gateway, work)));
  const lastStartMs = Math.max(...streams.map((stream) => stream.firstByteAtMs));
  const firstEndMs = Math.min(...streams.map((stream) => stream.lastByteAtMs));
  if (lastStartMs >= firstEndMs) throw new Error(`${gateway.name} never had all ${STREAMS} streams open at once.`);
  return gateway.peakMegabytes();
}
