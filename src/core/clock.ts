/** For durations. The first use of `performance` would cost every command a millisecond. */
export function uptimeMs(): number {
  return process.uptime() * 1000;
}
