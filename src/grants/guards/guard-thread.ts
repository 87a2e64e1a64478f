import type { MessagePort } from "node:worker_threads";
import type { GuardCall } from "./custom.js";

export interface GuardThreadData {
  file: string;
  /** A CommonJS bundle. */
  code: string;
  /** How many questions the guard has begun on, which can be read even while it is stuck. */
  begun: Int32Array;
}

export interface Question {
  id: number;
  call: GuardCall;
}

export type Reply = "ready" | { id: number; outcome: "allow" | "deny" | "threw" | "nonsense"; reason?: string };

/** The program of a guard's thread. It is sent there as text, so it can use nothing from outside its own body. */
export function serveGuard(port: MessagePort, { file, code, begun }: GuardThreadData): void {
  // Whatever is not in the bundle is not in the policy, so only Node's own modules can be loaded.
  const load = (name: string) => {
    const builtin = process.getBuiltinModule(name);
    if (!builtin) throw new Error("a guard cannot load code while it runs");
    return builtin;
  };
  const module: { exports: { default?: unknown } } = { exports: {} };
  const { compileFunction } = process.getBuiltinModule("node:vm");
  compileFunction(code, ["module", "exports", "require"], { filename: file })(module, module.exports, load);
  const guard = module.exports.default ?? module.exports;
  if (typeof guard !== "function") throw new Error("the default export is not a function");

  const answer = async ({ id, call }: Question): Promise<Reply> => {
    try {
      const given = await guard(call);
      const { allow, reason } = typeof given === "boolean" ? { allow: given, reason: undefined } : Object(given);
      if (typeof allow !== "boolean" || (reason !== undefined && typeof reason !== "string")) {
        return { id, outcome: "nonsense" };
      }
      return { id, outcome: allow ? "allow" : "deny", reason };
    } catch {
      return { id, outcome: "threw" };
    }
  };
  port.on("message", async (question: Question) => {
    Atomics.add(begun, 0, 1);
    port.postMessage(await answer(question));
  });
  port.postMessage("ready" satisfies Reply);
}
