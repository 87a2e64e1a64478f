import { createRequire } from "node:module";
import type { Logger } from "pino";
import { UsageError } from "../core/errors.js";
import type { Environment } from "./config/environment.js";

const LEVELS = ["info", "warn", "error", "silent"] as const;
export type LogLevel = Exclude<(typeof LEVELS)[number], "silent">;

/** Only flat values, so that no request, reply or error can be logged whole by mistake. */
export type LogFields = Record<string, string | number | undefined>;

/** JSON lines on standard error, from the level that `CHIO_LOG` names upwards. */
export class Log {
  readonly #lowest: number;
  #logger: Logger | undefined;

  constructor({ CHIO_LOG = "" }: Environment) {
    const level = CHIO_LOG.trim().toLowerCase() || "warn";
    this.#lowest = (LEVELS as readonly string[]).indexOf(level);
    if (this.#lowest < 0) throw new UsageError(`CHIO_LOG must be one of: ${LEVELS.join(", ")}.`);
  }

  isOn(level: LogLevel): boolean {
    return LEVELS.indexOf(level) >= this.#lowest;
  }

  write(level: LogLevel, message: string, fields: LogFields): void {
    if (!this.isOn(level)) return;
    this.#logger ??= newLogger();
    this.#logger[level](fields, message);
  }
}

/** Loaded on use: a healthy gateway at the default level writes nothing. */
function newLogger(): Logger {
  const { pino }: typeof import("pino") = createRequire(import.meta.url)("pino");
  const formatters = { level: (level: string) => ({ level }) };
  return pino({ formatters, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
}
