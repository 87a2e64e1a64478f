export interface Finding {
  check: "config" | "store" | "keys" | "prices" | "routes" | "alerts";
  /** `fail` is broken or exposed now. `warn` is a risk that the operator may choose to bear. */
  status: "ok" | "warn" | "fail";
  message: string;
  fix?: string;
}

export function findingsOf(check: Finding["check"]) {
  const withStatus =
    (status: Finding["status"]) =>
    (message: string, fix?: string): Finding => ({ check, status, message, fix });
  return { ok: withStatus("ok"), warn: withStatus("warn"), fail: withStatus("fail") };
}
