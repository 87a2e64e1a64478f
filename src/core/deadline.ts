/** The promise's result, or what `onExpiry` returns or throws if that takes too long. The work itself goes on. */
export async function withDeadline<T>(promise: Promise<T>, ms: number, onExpiry: () => T): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  try {
    return await Promise.race([promise, expired.then(onExpiry)]);
  } finally {
    clearTimeout(timer);
  }
}
