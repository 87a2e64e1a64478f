import { chio, withGateways } from "../gateways/index.mjs";
import { saturate, workload } from "../support/load.mjs";
import { startInstantProvider } from "../support/providers.mjs";
import { figure, range } from "../support/report.mjs";
import { interleave, median } from "../support/rounds.mjs";

const DEPTH = 5;
const CONNECTIONS = 64;

export const delegation = {
  title: `1 KB calls on ${CONNECTIONS} connections, from an agent and from its descendant ${DEPTH} delegations down`,
  async run({ rounds, seconds, warmup }) {
    const work = workload({ bytes: 1000, stream: false });
    const provider = await startInstantProvider({ stream: false });
    const turns = await withGateways([chio], provider, async ([gateway]) => {
      const callers = [gateway, { ...gateway, headers: await delegateDown(gateway) }];
      for (const caller of callers) await saturate(caller, work, { connections: CONNECTIONS, seconds: warmup });
      return interleave(callers, rounds, (caller) => saturate(caller, work, { connections: CONNECTIONS, seconds }));
    });
    await provider.stop();

    const [direct, delegated] = turns.map((own) => own.map((turn) => turn.callsPerSecond));
    const ratios = delegated.map((rate, round) => rate / direct[round]);
    console.log(`- ${figure(median(direct))} calls/s directly, and ${figure(median(delegated))} at depth ${DEPTH}`);
    console.log(`- Depth ${DEPTH} keeps ${figure(median(ratios), 2)} of the call rate (${range(ratios, 2)})`);
  },
};

async function delegateDown({ url, headers: own }) {
  let headers = own;
  for (let generation = 1; generation <= DEPTH; generation++) {
    const body = JSON.stringify({ name: `level-${generation}`, budget: "USD 1000000" });
    const reply = await fetch(`${url}/v1/delegate`, { method: "POST", headers, body });
    if (!reply.ok) throw new Error(`chio refused to delegate: ${await reply.text()}`);
    headers = { authorization: `Bearer ${(await reply.json()).key}` };
  }
  return headers;
}
