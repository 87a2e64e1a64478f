import { chioOnPostgres } from "../gateways/chio-postgres.mjs";
import { AGENT_COUNT, CALLS, SMALL } from "../support/history.mjs";
import { callRate } from "./call-rate.mjs";
import { commands } from "./commands.mjs";
import { delegation } from "./delegation.mjs";
import { evidence } from "./evidence.mjs";
import { firstByte } from "./first-byte.mjs";
import { history, historyLoad, wholeLog } from "./history.mjs";
import { purchase } from "./purchase.mjs";
import { slowStreams } from "./slow-streams.mjs";
import { startUp } from "./start-up.mjs";
import { evaluate, library, mcp } from "./tools.mjs";

/** A scenario is `{ title, run(settings) }`. It prints its own figures, and throws if they cannot be trusted. */
export const scenarios = {
  "1kb-64": callRate({ kilobytes: 1, connections: 64 }),
  "1kb-1": callRate({ kilobytes: 1, connections: 1 }),
  "200kb-64": callRate({ kilobytes: 200, connections: 64 }),
  "200kb-1": callRate({ kilobytes: 200, connections: 1 }),
  "stream-64": callRate({ kilobytes: 1, connections: 64, stream: true }),
  postgres: callRate({ kilobytes: 1, connections: 64, subject: chioOnPostgres }),
  "first-byte": firstByte,
  "slow-streams": slowStreams,
  "start-up": startUp,
  commands: commands(SMALL),
  "history-commands": commands({ calls: CALLS, agents: AGENT_COUNT }),
  delegation,
  mcp,
  evaluate,
  library,
  history: history(),
  "history-postgres": history({ isOnPostgres: true }),
  "history-load": historyLoad,
  "whole-log": wholeLog,
  purchase,
  evidence,
};
