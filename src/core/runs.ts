/** `chio run` makes a child like `team/run-1a2b3c4d` for its program, and revokes it at the end, which is no sanction. */
export function isFinishedRun({ name, state }: { name: string; state: string }): boolean {
  return state === "revoked" && /\/run-[\da-f]{8}(\/|$)/.test(name);
}
