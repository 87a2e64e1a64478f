/** A mistake in what a person typed: a config, an argument or a name. The message says how to fix it. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node, SQLite and undici put on their errors. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** An error that `codeOf` can read, and that quotes nothing. */
export function errorWith(code: string): Error {
  return Object.assign(new Error(code), { code });
}
